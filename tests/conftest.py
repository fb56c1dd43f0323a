import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _hear_ctrl_c():
    """Run as a background job, as in CI, pytest would inherit "ignore"."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, earlier)


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public data sets, which is not part of the project."""
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("FASTTREE_DATA", default))
    if not folder.is_dir():
        pytest.skip("no public data sets: set FASTTREE_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def postgres_server():
    from tests.postgres import running_server  # a wheel is also tested where it cannot be imported

    with running_server() as login:
        yield login


@pytest.fixture(scope="session")
def postgres(postgres_server):
    """A connection to the server's first database."""
    import pg8000.dbapi

    with pg8000.dbapi.connect(**postgres_server, database="postgres") as connection:
        connection.autocommit = True
        yield connection


@pytest.fixture
def new_postgres(postgres, postgres_server):
    """Makes a database of its own by running some SQL, and gives its address."""
    import pg8000.native

    def make(sql, settings=""):
        name = f"d{os.urandom(6).hex()}"
        postgres.cursor().execute(f"CREATE DATABASE {name} {settings}")
        utf8 = {"client_encoding": "UTF8"}
        with pg8000.native.Connection(**postgres_server, database=name, startup_params=utf8) as own:
            own.run(sql)
        return "postgresql://{user}:{password}@{host}:{port}/".format(**postgres_server) + name

    return make
