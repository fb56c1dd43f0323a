import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

SQL = (
    "CREATE TABLE t AS SELECT i % 7 AS x, i % 5 AS z, i % 7 > 3 AS y FROM generate_series(1, 60) i"
)


@pytest.fixture
def birds(run):
    penguins = pd.read_csv("penguins.csv")
    with closing(sqlite3.connect("birds.db")) as connection:
        penguins[::2].to_sql("train", connection, index=False)
        penguins[1::2][:100].to_sql("test", connection, index=False)
    penguins[::2].to_csv("train.csv", index=False)
    penguins[1::2][:100].to_csv("test.csv", index=False)


@pytest.mark.usefixtures("birds")
def test_a_test_table_in_a_database(run):
    def scores(arguments):
        return run(f"evaluate {arguments} --target species --json").json["results"]

    expected = scores("train.csv --test test.csv")
    for arguments in [
        "birds.db --table train --test birds.db --test-table test",
        "birds.db --table train --test birds.db --test-query 'SELECT * FROM test'",
        "birds.db --query 'SELECT * FROM train' --test test.csv",
        "train.csv --test birds.db --test-table test",
    ]:
        assert scores(arguments)["tree"]["accuracy"] == expected["tree"]["accuracy"]
    with closing(sqlite3.connect("later.db")) as connection:
        pd.read_csv("test.csv").to_sql("train", connection, index=False)
        connection.execute("CREATE TABLE other (x)")
    later = scores("birds.db --table train --test later.db")
    assert later["tree"]["accuracy"] == expected["tree"]["accuracy"]
    assert "--test-table or --test-query" in run("evaluate train.csv --test birds.db", 1).err
    assert "need --test" in run("evaluate birds.db --table train --test-table test", 2).err


@pytest.mark.usefixtures("birds")
def test_a_database_is_not_written_over(run):
    assert "already in use" in run("fit birds.db --table train -o birds.db", 1).err


def test_each_command_takes_an_address_and_keeps_its_password(run, new_postgres, postgres_server):
    address, password = new_postgres(SQL), postgres_server["password"]
    finished = [
        run(line.replace("DATA", address))
        for line in [
            "fit DATA -o model.json",
            "evaluate DATA --table t --test DATA --json --report report.html --predictions p.csv",
            "compare DATA --query 'SELECT * FROM t' --folds 2",
            "score model.json DATA --table t",
            "predict model.json DATA --table t --keep x",
            "drift model.json DATA --table t --json",
            "plot DATA --table t --x x --y z -o picture.svg",
        ]
    ]
    assert finished[4].rows[3] == {"x": "4", "predicted": "True"}
    assert "t in the database" in Path("report.html").read_text()
    refused = [
        run(line.replace("DATA", address), status)
        for line, status in [
            ("evaluate DATA --table u", 1),
            ("evaluate DATA --test DATA --test-query 'SELECT nothing'", 1),
            ("evaluate DATAx", 1),
            ("evaluate DATA DATA", 2),
            ("evaluate DATA --folds DATA", 2),
            ("predict DATA model.json", 1),
            ("fit DATA -o DATA", 1),
            ("drift DATA model.json", 1),
            (f"drift model.json DATA mysql://test:{password}@127.0.0.1/shop", 2),
        ]
    ]
    assert [len(each.err.splitlines()) for each in refused] == [1] * len(refused)
    written = [file.read_text() for file in Path().iterdir()]
    for text in *written, *(each.out + each.err for each in finished + refused):
        assert password not in text
