from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def spark():
    """One session for the whole run, started by the first test that asks for it."""
    from wenlei.spark.session import start, stop

    session = start("wenlei tests")
    yield session
    stop(session)


@pytest.fixture(scope="session")
def inputs():
    return Path(__file__).parent / "inputs"
