"""How objects go to Spark's workers."""

from dataclasses import Field, fields
from typing import Any, ClassVar


class PickleFieldsOnly:
    """A dataclass that pickles its fields alone: each worker builds its own cached tables."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    def __getstate__(self) -> dict[str, object]:
        return {field.name: getattr(self, field.name) for field in fields(self)}
