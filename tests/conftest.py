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


@pytest.fixture(scope="session")
def new_postgres(postgres, postgres_server):
    """Empties a second database, runs some SQL in it, and gives its address."""
    import pg8000.native

    # An encoding other than UTF-8 shows that the reader does not depend on it.
    postgres.cursor().execute("CREATE DATABASE shop TEMPLATE template0 ENCODING LATIN1")
    settings = {"database": "shop", "startup_params": {"client_encoding": "UTF8"}}

    def make(sql):
        with pg8000.native.Connection(**postgres_server, **settings) as connection:
            connection.run("DROP SCHEMA IF EXISTS public, old CASCADE; CREATE SCHEMA public")
            connection.run(f"GRANT USAGE ON SCHEMA public TO PUBLIC; {sql}")
        return "postgresql://{user}:{password}@{host}:{port}/shop".format(**postgres_server)

    return make
