"""Opening the model that a command names."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from wenlei.model import layout, profile, versions
from wenlei.model.model import Model, lacks_titles
from wenlei.tasks.run import Run

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_NOTABLE_OVERLAP = 0.05


class Opened(NamedTuple):
    folder: str
    stored: versions.Stored
    model: Model

    def facts(self) -> dict[str, Any]:
        """The `model` of a run record."""
        origin = self.stored.manifest.get("origin", self.stored.name)
        names = {"path": self.folder, "version": self.stored.name, "origin": origin}
        return {**names, **profile.summary(self.model)}


def open_model(run: Run, folder: str, version: str | None) -> Opened:
    run.reach(folder)
    stored = versions.read(folder, version)
    return Opened(folder, stored, layout.from_stored(stored.tables, stored.manifest))


def read_for(run: Run, models: Sequence[Model], **options: Any) -> "DataFrame":
    """`run.read`, by the names of the columns that the first model was trained on."""
    documents = run.read(trained_on=models[0].columns, **options)
    for model in models:
        if (title := model.columns.get("title")) and not run.columns["title"]:
            run.warn(f"{lacks_titles(title)} If it has them, name them with --title-column.")
    return documents


def warn_of_overlap(run: Run, share: float, model: str) -> None:
    if share > _NOTABLE_OVERLAP:
        run.warn(f"{share:.0%} of these texts were in {model}'s training data, which flatters it.")
