import pytest

from tests.export.engines import Transpiled, running_mariadb, running_spark


@pytest.fixture(scope="module")
def mysql():
    with running_mariadb() as engine:
        yield engine


@pytest.fixture(scope="module")
def spark():
    with running_spark() as engine:
        yield engine


@pytest.fixture(params=["mysql", "spark", "sqlserver", "bigquery", "snowflake"])
def engine(request):
    is_real = request.param in ("mysql", "spark")
    return request.getfixturevalue(request.param) if is_real else Transpiled(request.param)
