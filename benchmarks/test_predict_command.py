"""`fasttree predict`, start-up included, against polars around `model.predict`."""

import signal
import subprocess
import sys
import time

import numpy as np
import polars as pl
import pytest

import fasttree as ft
from benchmarks.processes import command, peak_megabytes, run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="memory is read from /proc")

MEMORY = "Peak memory of fasttree predict"


@pytest.fixture(scope="module")
def flights(data_dir, tmp_path_factory):
    """A folder with a tree and a forest, and the table that they were fitted on."""
    folder = tmp_path_factory.mktemp("flights")
    table = pl.read_parquet(data_dir / "large" / "nycflights.parquet")
    X, y = table[::5, :-1], table["late"][::5]
    ft.save_model(ft.DecisionTreeClassifier(max_depth=10).fit(X, y), folder / "tree.json")
    ft.save_model(ft.RandomForestClassifier(20, max_depth=12).fit(X, y), folder / "forest.json")
    return folder, table


def repeated(flights, n_copies, form):
    folder, table = flights
    if not (path := folder / f"{n_copies}.{form}").exists():
        getattr(pl.concat([table] * n_copies), f"write_{form}")(path)
    return path


@pytest.mark.parametrize(
    ("model", "form", "n_copies"),
    [("tree", "parquet", 30), ("tree", "csv", 10), ("forest", "parquet", 10)],
)
def test_against_polars(race, figure, flights, quick, model, form, n_copies):
    folder, table = flights
    n_copies //= 10 if quick else 1
    path, saved = repeated(flights, n_copies, form), folder / f"{model}.json"
    ours = command("predict", saved, path, "-o", folder / f"ours.{form}")
    peer = (
        f"import fasttree as ft, polars as pl; model = ft.load_model({str(saved)!r}); "
        f"labels = model.predict(pl.read_{form}({str(path)!r})); "
        f"pl.DataFrame({{'predicted': labels}}).write_{form}({str(folder / f'peer.{form}')!r})"
    )
    case = f"{model}, {n_copies * len(table) / 1e6:.1f} million rows, {form} in and out"
    peaks = []
    race(
        "fasttree predict",
        case,
        lambda: peaks.append(peak_megabytes(ours)),
        lambda: run(peer),
        peer_name="polars and model.predict",
        target="0.67",
    )
    read = getattr(pl, f"read_{form}")
    assert read(folder / f"ours.{form}").equals(read(folder / f"peer.{form}"))
    figure(MEMORY, case, f"{max(peaks):.0f} MB")


@pytest.mark.parametrize(
    ("n_rows", "n_columns", "n_classes", "form"),
    [
        (10, 3500, 2, "csv"),
        (10, 35_000, 2, "csv"),
        (10_000, 3500, 2, "csv"),
        (100_000, 500, 2, "parquet"),
        (25_000, 5, 500, "parquet"),
        (250_000, 5, 500, "parquet"),
    ],
)
def test_shapes(figure, quick, tmp_path, n_rows, n_columns, n_classes, form):
    rng, n_rows = np.random.default_rng(0), max(10, n_rows // (10 if quick else 1))
    table = pl.DataFrame(rng.random((n_rows, n_columns)).round(3))
    getattr(table, f"write_{form}")(path := tmp_path / f"table.{form}")
    labels = rng.permutation(len(table[:2000])) % n_classes
    model = ft.DecisionTreeClassifier().fit(table[:2000], labels)
    ft.save_model(model, tmp_path / "model.json")
    code = command("predict", tmp_path / "model.json", path, "--proba", "-o", tmp_path / "out.csv")
    start = time.perf_counter()
    peak = peak_megabytes(code)
    case = f"{n_rows:,} x {n_columns:,} {form}, --proba of {n_classes} classes"
    figure(MEMORY, case, f"{peak:.0f} MB, {time.perf_counter() - start:.1f} s")


@pytest.mark.parametrize("form", ["parquet", "csv"])
@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_signals(figure, flights, form, sent, status):
    folder = flights[0]
    path, output = repeated(flights, 10, form), folder / f"stopped.{form}"
    code = command("predict", folder / "forest.json", path, "-o", output)
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.DEVNULL) as process:
        time.sleep(1)
        process.send_signal(sent)
        start = time.perf_counter()
        assert process.wait() == status
    waited = time.perf_counter() - start
    assert not list(folder.glob("*stopped*"))
    figure("Stop fasttree predict", f"{sent.name}, {form}", f"{waited:.2f} s")
