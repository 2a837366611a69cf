import pytest

from corpora import sample_articles, write_rows
from wenlei import cli


@pytest.fixture(scope="session")
def wenlei(spark):
    """Runs a command in this process, on the shared session, and returns its run record."""
    return lambda *argv: cli.run([str(each) for each in argv])


@pytest.fixture(scope="session")
def news(tmp_path_factory):
    """A folder with the sample as train.parquet and test.parquet."""
    folder, articles = tmp_path_factory.mktemp("news"), sample_articles()
    write_rows(folder / "train.parquet", [each for at, each in enumerate(articles) if at % 5])
    write_rows(folder / "test.parquet", articles[::5])
    return folder


@pytest.fixture(scope="session")
def trained(wenlei, news):
    """The model folder of a classifier, which is trained once."""

    def model(classifier="auto"):
        folder = news / f"model-{classifier}"
        if not folder.exists():
            more = ["--k", 2] if classifier == "fuzzy-bayes" else []
            wenlei(
                "train",
                news / "train.parquet",
                "--model",
                folder,
                "--classifier",
                classifier,
                *more,
            )
        return folder

    return model
