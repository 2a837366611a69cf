import os
from http.client import HTTPConnection
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def spark():
    """One session for the whole run, started by the first test that asks for it."""
    from wenlei.spark.session import start, stop

    session = start("wenlei tests")
    yield session
    stop(session)


@pytest.fixture(scope="session", params=["embedded", "spark"])
def engine(request):
    """The name of each engine in turn."""
    if request.param == "spark":
        request.getfixturevalue("spark")
    return request.param


@pytest.fixture(scope="session")
def session(engine, request):
    """The Spark session, or None on the embedded engine."""
    return request.getfixturevalue("spark") if engine == "spark" else None


@pytest.fixture(scope="session")
def inputs():
    return Path(__file__).parent / "inputs"


@pytest.fixture
def viewfs(spark, tmp_path_factory):
    """The URI of an empty folder that only Hadoop can reach."""
    folder = tmp_path_factory.mktemp("viewfs")
    hadoop = spark.sparkContext._jsc.hadoopConfiguration()
    hadoop.set(f"fs.viewfs.mounttable.{folder.name}.link./in", folder.as_uri())
    return f"viewfs://{folder.name}/in"


@pytest.fixture(scope="session")
def s3_endpoint():
    """moto on loopback, with dummy credentials and no look-up of real ones."""
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    endpoint = "http://{}:{}".format(*server.get_host_and_port())
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        patch.setenv("AWS_ENDPOINT_URL", endpoint)
        patch.setenv("AWS_ACCESS_KEY_ID", "testing")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "testing")
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_CONFIG_FILE", os.devnull)
        patch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
        patch.setenv("no_proxy", "127.0.0.1," + os.environ.get("no_proxy", ""))
        yield endpoint
    server.stop()


@pytest.fixture
def s3(s3_endpoint):
    """The URI of an empty bucket."""
    bucket = f"bucket-{os.urandom(4).hex()}"
    connection = HTTPConnection(s3_endpoint.removeprefix("http://"))
    connection.request("PUT", f"/{bucket}")
    assert connection.getresponse().status == 200
    connection.close()
    return f"s3://{bucket}"


@pytest.fixture(params=["local", "viewfs", "s3"])
def anywhere(request, tmp_path):
    """An empty folder on each kind of filesystem in turn."""
    return str(tmp_path) if request.param == "local" else request.getfixturevalue(request.param)
