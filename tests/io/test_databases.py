import signal
import sqlite3
import threading
import traceback
from contextlib import closing
from itertools import count
from urllib.parse import quote

import duckdb
import numpy as np
import pytest

import fasttree as ft
from fasttree.classic import load_csv
from fasttree.io import plan_table, read_table, records
from fasttree.sklearn import export_graphviz
from tests.io.tables import values
from tests.postgres import LOOPBACK, free_port

ONE = "CREATE TABLE t (x float, y text); INSERT INTO t VALUES (1.5, 'a'), (2.5, 'b');"
NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100)"


@pytest.fixture
def new_sqlite(tmp_path):
    paths = (tmp_path / f"{n}.sqlite" for n in count())

    def make(sql):
        with closing(sqlite3.connect(path := next(paths))) as connection:
            connection.executescript(sql)
        return path

    return make


@pytest.fixture
def new_duckdb(tmp_path):
    def make(sql):
        with duckdb.connect(path := tmp_path / "shop.duckdb") as connection:
            connection.execute(sql)
        return path

    return make


@pytest.fixture(params=["sqlite", "duckdb", "postgres"])
def new_database(request):
    return request.getfixturevalue(f"new_{request.param}")


def by_name(table):
    return dict(zip(table.feature_names, values(table.X), strict=True))


def test_choosing_a_table(new_database):
    odd = 'a "b"; DROP TABLE t; --.c'
    quoted = odd.replace('"', '""')
    path = new_database(
        f"""{ONE} CREATE TABLE "{quoted}" AS SELECT x, 'odd' AS y FROM t;
        CREATE VIEW "Order" AS SELECT x, 'view' AS y FROM t"""
    )
    for table, labels in (odd, ["odd"] * 2), ("order", ["view"] * 2), ("t", ["a", "b"]):
        assert read_table(path, table=table).y.tolist() == labels
    with pytest.raises(ValueError, match=r"has the tables 'Order', 'a .*', 't'; choose with --tab"):
        read_table(path)
    with pytest.raises(ValueError, match=r"no table 'u'; --table takes 'Order', .*'t'$"):
        read_table(path, table="u")
    for end in "", ";\n", " -- the last first":
        query = f"SELECT x, x, y FROM t ORDER BY y DESC{end}"
        assert by_name(read_table(path, query=query)) == {"x": [2.5, 1.5], "x_2": [2.5, 1.5]}
    with pytest.raises(ValueError, match="has no rows"):
        read_table(path, query="SELECT * FROM t WHERE x < 0")
    with pytest.raises(ValueError, match=r"cannot be read: [^\n]*nothing[^\n]*$"):
        read_table(path, query="SELECT * FROM nothing")


@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
def test_a_table_in_another_schema(engine, request):
    path = request.getfixturevalue(f"new_{engine}")(
        f"{ONE} CREATE SCHEMA old; CREATE TABLE old.t AS SELECT x, 'old' AS y FROM t"
    )
    assert read_table(path, table="old.t").y.tolist() == ["old", "old"]
    assert read_table(path, table="t").y.tolist() == ["a", "b"]


def test_a_query_that_writes_fails_and_changes_nothing(new_database, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = new_database(ONE)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    for query in [
        "DELETE FROM t",
        "DELETE FROM t RETURNING *",
        "WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone",
        "DROP TABLE t",
        "CREATE TABLE u AS SELECT * FROM t",
        "SELECT * INTO u FROM t",
        "COMMIT; DELETE FROM t; COMMIT; SELECT * FROM t",
        "SELECT * FROM t; COMMIT; BEGIN READ WRITE; DELETE FROM t; COMMIT",
        "SELECT * FROM t; SELECT * FROM t",
        "COMMIT",
        "COPY t TO 'copy.csv'",
        "VACUUM INTO 'copy.db'",
        "ATTACH 'other.db' AS other",
        "PRAGMA user_version = 7",
        "",
    ]:
        with pytest.raises(ValueError, match=r"cannot be read|takes one SELECT") as refusal:
            read_table(path, query=query)
        assert "\n" not in str(refusal.value)
    assert read_table(path).y.tolist() == ["a", "b"]  # which is still its only table
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_a_function_of_postgres_cannot_write(new_postgres):
    path = new_postgres(
        f"{ONE} CREATE FUNCTION wipe() RETURNS int AS 'DELETE FROM t; SELECT 1' LANGUAGE sql"
    )
    with pytest.raises(ValueError, match="read: cannot execute DELETE in a read-only transaction"):
        read_table(path, query="SELECT wipe(), y FROM t")


def test_a_column_that_is_read_again_stays_with_its_rows(new_database):
    """Codes too long for a float are read a second time, as they are written."""
    path = new_database(f"CREATE TABLE t AS {NUMBERS} SELECT i AS x, i + 0.5 AS y FROM n")
    query = "SELECT x, nullif(x, 1) + 9007199254740992 AS code, y FROM t ORDER BY random()"
    table = read_table(path, query=query, extra="code")
    codes = [1 if code is None else int(code) - 2**53 for code in table.extra["code"]]
    assert codes == values(table.X)[0]


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs a signal to one thread")
def test_ctrl_c_stops_a_query_that_never_ends(new_database):
    path = new_database(ONE)
    read_table(path)  # imports its library
    endless = NUMBERS.replace("i < 100", "i > 0") + " SELECT i, i FROM n WHERE i < 9999"
    threading.Timer(0.3, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        read_table(path, query=endless)


@pytest.mark.parametrize("name", ["typo.sqlite", "typo.duckdb"])
def test_a_mistyped_path_makes_no_file(tmp_path, name):
    with pytest.raises(FileNotFoundError):
        read_table(tmp_path / name, table="t")
    assert not list(tmp_path.iterdir())


def test_partitions_take_no_query_and_no_server(new_sqlite, new_postgres):
    with pytest.raises(ValueError, match="--query is for one database"):
        plan_table(new_sqlite(ONE), query="SELECT * FROM t")
    with pytest.raises(ValueError, match=r"^a server's table is not read in partitions"):
        plan_table(new_postgres(ONE))


@pytest.fixture
def with_last(new_sqlite, monkeypatch):
    """A column of 100 cells, whose last is in a later batch than its first."""
    monkeypatch.setattr(records, "_BATCH_CELLS", 30)

    def read(usual, last, **options):
        cells = f"CASE i WHEN 100 THEN {last} ELSE {usual} END AS x, i % 2 AS y"
        sql = f"CREATE TABLE t AS {NUMBERS} SELECT {cells} FROM n"
        return read_table(new_sqlite(sql), keep="x", **options)

    return read


@pytest.mark.parametrize(
    ("usual", "last", "ends"),
    [
        ("i", "0.5", [1, 0.5]),
        ("i", "'7'", [1, 7]),
        ("i / 3.0", "''", [1 / 3, np.nan]),
        ("i", "'NA'", [1, np.nan]),
        ("NULL", "2", [np.nan, 2]),
        ("NULL", "'a'", [None, "a"]),
        ("'a'", "2", ["a", "2"]),
        ("i % 2", "'true'", ["1", "true"]),
        ("'007'", "'7'", ["007", "7"]),
        ("'1970-01-02'", "'1970-01-01 00:00:01'", [864e8, 1e6]),
    ],
)
def test_sqlite_s_type_may_change_late(with_last, usual, last, ends):
    [cells] = values(with_last(usual, last).X)
    np.testing.assert_equal([len(cells), cells[0], cells[-1]], [100, *ends])


def test_sqlite_s_strays_are_refused_as_in_text(with_last):
    with pytest.raises(ValueError, match="row 100: '12 kg' does not read as a number"):
        with_last("i", "'12 kg'")
    with pytest.raises(ValueError, match="row 100: '1700000000' does not read as a date"):
        with_last("date('2024-01-01', i || ' days')", "1700000000")
    assert np.isnan(values(with_last("i", "'lost'", missing="lost").X)[0][-1])
    assert with_last("9007199254740993", "0.5", categorical="x").X.columns[0].levels == (
        "0.5",
        "9007199254740993",
    )


def test_a_table_that_sqlite_imported_as_text(new_sqlite):
    table = read_table(new_sqlite(ONE.replace("float", "text")))
    assert values(table.X) == [[1.5, 2.5]]


def test_numbers_that_are_stored_as_text_get_a_note(new_database):
    columns = "CAST(i % 30 AS text) AS age, CAST(i % 3 AS text) AS grade, i % 2 AS y"
    table = read_table(new_database(f"CREATE TABLE t AS {NUMBERS} SELECT {columns} FROM n"))
    assert table.notes == [
        "Read 'age' as categories, because the source holds the numbers as text."
    ]


def test_sqlite_s_blobs_are_left_out_with_a_note(new_sqlite):
    table = read_table(new_sqlite(ONE), query="SELECT x, x'00ff' AS photo, y FROM t")
    assert table.notes == ["Left out 'photo' for holding neither numbers, text nor dates."]


def test_sqlite_s_integers_are_a_model_s_booleans(new_sqlite, read):
    trained = read("x,y\ntrue,a\nfalse,b\ntrue,a\n")
    model = ft.DecisionTreeClassifier().fit(trained.X, trained.y)
    path = new_sqlite("CREATE TABLE t (x boolean); INSERT INTO t VALUES (false), (true)")
    assert model.predict(read_table(path, like=model).X).tolist() == ["b", "a"]


def test_sqlite_s_rows_come_in_order_with_those_of_the_write_ahead_log(tmp_path):
    with closing(sqlite3.connect(tmp_path / "live.db")) as writer:
        writer.executescript(
            f"""PRAGMA journal_mode = WAL; {ONE} CREATE INDEX i ON t (x DESC, y);
            INSERT INTO t VALUES (0.5, 'c'); ANALYZE"""
        )
        assert read_table(tmp_path / "live.db").y.tolist() == ["a", "b", "c"]


ID = "00000000-0000-0000-0000-00000000000a"
TYPED = f"""CREATE TYPE mood AS ENUM ('sad', 'ok');
    CREATE TABLE t (n numeric(25, 2), e mood, u uuid, i interval, d date, b boolean, y text);
    INSERT INTO t VALUES (0.1, 'ok', '{ID}', '1 month 2 seconds', '1970-01-02', true, 'a'),
        (12345678901234567890.12, 'sad', NULL, NULL, 'infinity', false, 'b')"""


@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
def test_the_types_of_a_database(engine, request, tmp_path):
    table = read_table(path := request.getfixturevalue(f"new_{engine}")(TYPED))
    expected = {"n": [0.1, 12345678901234567890.12], "e": ["ok", "sad"], "u": [ID, None]}
    expected |= {"i": [30 * 86400 + 2, np.nan], "d": [864e8, np.nan], "b": [True, False]}
    np.testing.assert_equal(by_name(table), expected)
    model = ft.DecisionTreeClassifier().fit(table.X, table.y)
    ft.predict_file(model, path, tmp_path / "out.csv", keep="n,u", table="t")
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert lines[1:] == [f"0.10,{ID},a", "12345678901234567890.12,,b"]


def test_the_types_that_only_postgres_has(new_postgres):
    path = new_postgres(
        """CREATE TABLE t (m money, n numeric, ip inet, c char(5), z timestamptz, j jsonb, y text);
        INSERT INTO t VALUES (12.34, 'NaN', '10.0.0.1', 'é', '1970-01-01 02:00+01', '{}', 'a'),
            (-1, 1e-30, NULL, 'ab', '-infinity', '[1]', 'b')"""
    )
    expected = {"m": [12.34, -1], "n": [np.nan, 1e-30], "ip": ["10.0.0.1/32", None]}
    table = read_table(path)
    np.testing.assert_equal(by_name(table), expected | {"c": ["é", "ab"], "z": [36e8, np.nan]})
    assert table.notes == ["Left out 'j' for holding neither numbers, text nor dates."]
    with pytest.raises(ValueError, match=r"read: division by zero$"):  # after rows have come
        read_table(path, query="SELECT 1 / (9999 - i), i FROM generate_series(1, 9999) i")


def test_postgres_s_rows_come_in_the_order_of_the_primary_key(new_postgres):
    path = new_postgres(f"{ONE} ALTER TABLE t ADD PRIMARY KEY (y); UPDATE t SET x = 9 WHERE x < 2")
    assert read_table(path).y.tolist() == ["a", "b"]


def test_a_password_may_be_given_in_each_way(postgres, postgres_server, new_postgres, monkeypatch):
    password = "p@ss /w?&=%ord"
    path = new_postgres(
        f"CREATE ROLE guest LOGIN PASSWORD '{password}'; {ONE} GRANT SELECT ON t TO guest"
    )
    server, encoded = path.partition("@")[2], quote(password, safe="")
    assert len(read_table(f"postgres://guest:{encoded}@{server}").y) == 2
    assert len(read_table(f"postgresql://{server}?user=guest&password={encoded}").y) == 2
    monkeypatch.setenv("PGPASSWORD", password)
    assert len(read_table(f"postgresql://guest@{server}").y) == 2
    with pytest.raises(ValueError, match=r'type integer: "\*\*\*"'):
        read_table(f"postgresql://guest@{server}", query=f"SELECT '{password}'::int")


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("postgresql://test:hush@{server}/postgres", "password authentication failed"),
        ("postgresql://test:%68ush@{server}/postgres", "password authentication failed"),
        ("postgresql://hush:hush@{server}/postgres", "password authentication failed"),
        ("postgresql://test@{server}/postgres?password=hush", "password authentication failed"),
        ("postgresql://test:hush@{nobody}/postgres", "Connection refused"),
        ("postgresql://test@{server}/postgres?password=a&hush=b", "invalid URI query parameter"),
        ("postgresql://test:hush%zz@{server}/postgres", "percent-encode"),
        ("postgresql://test:hush%00@{server}/postgres", "percent-encode"),
        ("postgresql://test:a@hush@{server}/postgres", "percent-encode"),
        ("postgresql://test:hush/a@{server}/postgres", "percent-encode"),
        ("postgresql://test:hush hush@{server}/postgres", "percent-encode"),
        ("postgresql://{server}?password=a@hush", "percent-encode"),
        ("postgresql://{server}/postgres&password=hush", "percent-encode"),
        ("postgresql:/test:hush@{server}/postgres", "two slashes"),
        ("postgresql+psycopg://test:hush@{server}/postgres", "start with postgresql://"),
        ("mysql://test:hush@{server}/shop", "start with postgresql://"),
        ("host=127.0.0.1 password=hush", "start with postgresql://"),
        ("Host=127.0.0.1;Pwd=hush", "start with postgresql://"),
        ("test:hush@{server}/postgres", "start with postgresql://"),
        (" 'postgresql://test:hush@{server}/postgres'", "start with postgresql://"),
    ],
)
def test_no_traceback_holds_the_password(postgres_server, address, cause):
    server, nobody = (f"{LOOPBACK}:{port}" for port in (postgres_server["port"], free_port()))
    with pytest.raises(ValueError, match=cause) as refusal:
        read_table(address.format(server=server, nobody=nobody))
    error = refusal.value
    assert "\n" not in str(error)
    while error:  # also those that a traceback would hide
        assert "ush" not in "".join(traceback.format_exception_only(error))
        error = error.__context__


def test_an_address_in_the_place_of_another_argument_is_not_quoted(write):
    address, path = f"postgresql://test:hush@{LOOPBACK}/shop", write("x,y\n1,a\n2,b\n")
    model = ft.DecisionTreeClassifier().fit({"x": [1, 2]}, ["a", "b"])
    for function, *arguments in [
        (model.predict, address),
        (ft.DecisionTreeClassifier().fit, address, "y"),
        (ft.drift, address, model),
        (ft.predict_file, address, model, "-"),
        (ft.predict_file, model, path, address),
        (lambda: read_table(path, like=address),),
        (ft.load_model, address),
        (ft.save_model, model, address),
        (export_graphviz, model, address),
        (load_csv, address),
    ]:
        with pytest.raises((TypeError, ValueError), match=r"^(?!.*hush)"):
            function(*arguments)


def test_a_model_may_be_saved_in_a_folder_named_like_a_keyword_of_an_address(tmp_path):
    path = tmp_path / "pwd=1" / "model.json"
    path.parent.mkdir()
    ft.save_model(ft.DecisionTreeClassifier().fit([[1], [2]], ["a", "b"]), path)
    assert ft.load_model(path).predict([[2]]).tolist() == ["b"]
