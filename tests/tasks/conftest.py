import pytest

from corpora import sample_articles, write_rows
from wenlei import cli


@pytest.fixture(scope="session")
def wenlei(engine):
    """Runs a command in this process, on each engine in turn, and returns its run record."""

    def run(command, *argv):
        chosen = [] if command == "inspect" else ["--engine", engine]
        return cli.run([command, *chosen, *map(str, argv)])

    return run


@pytest.fixture(scope="session")
def news(tmp_path_factory):
    """A folder with the sample as train.parquet and test.parquet."""
    folder, articles = tmp_path_factory.mktemp("news"), sample_articles()
    write_rows(folder / "train.parquet", [each for at, each in enumerate(articles) if at % 5])
    write_rows(folder / "test.parquet", articles[::5])
    return folder


@pytest.fixture(scope="session")
def trained(news):
    """The model folder of a classifier, which is trained once."""

    def model(classifier="auto"):
        folder = news / f"model-{classifier}"
        if not folder.exists():
            more = ["--k", 2] if classifier == "fuzzy-bayes" else []
            options = ["--model", folder, "--classifier", classifier, "--engine", "embedded", *more]
            cli.run([str(each) for each in ("train", news / "train.parquet", *options)])
        return folder

    return model
