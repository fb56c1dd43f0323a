"""--scheduler on the shared cluster, and --memory-limit in a process of its own."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import psutil
import pytest

import fasttree as ft
from fasttree.cli.entry import main
from fasttree.workflow import memory
from tests.partitioned.in_process import assert_close
from tests.tree.problems import assert_same_tree

TREE = ["--target", "band", "--drop", "price", "--weight", "weight", "--max-depth", "3"]


@pytest.fixture
def run(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return ended.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def folder(frame, tmp_path):
    """Parts with different towns, an empty one, and a few rows without a label."""
    frame.loc[[5, 300, 301], "band"] = None
    (folder := tmp_path / "parts").mkdir()
    for number, rows in enumerate([frame[:200], frame[:0], frame[200:450], frame[450:]]):
        rows.to_parquet(folder / f"{number}.parquet", index=False)
    return folder


def test_commands_give_what_they_give_in_memory(client, run, folder, tmp_path):
    results = []
    for name, flags in {"memory": [], "parts": ["--scheduler", client.scheduler.address]}.items():
        model, tested = tmp_path / f"{name}.json", tmp_path / f"{name}.csv"
        status, _, messages = run("fit", folder, *TREE, "--prune", "none", "-o", model, *flags)
        assert (status, "Left out 3 rows with no label." in messages) == (0, True), messages
        output = ["--json", "--predictions", tested]
        evaluated = run("evaluate", folder, *TREE, "--prune", "none", "--folds", 2, *output, *flags)
        scored = run("score", model, folder, "--json", *flags)
        assert (evaluated[0], scored[0]) == (0, 0), evaluated[2] + scored[2]
        scores = [json.loads(each[1])["results"] for each in (evaluated, scored)]
        results.append((ft.load_model(model), pd.read_csv(tested), scores))
    (expected, expected_rows, expected_scores), (ours, rows, scores) = results
    assert_same_tree(ours.tree_, expected.tree_)
    assert ours.columns_ == expected.columns_
    np.testing.assert_array_equal(ours.classes_, expected.classes_)
    pd.testing.assert_frame_equal(rows, expected_rows)
    assert scores == expected_scores


@pytest.mark.parametrize(
    "more",
    [
        ["--time", "sold", "--folds", 2, "--monotonic", "rooms=up"],
        ["--forest-with", "trees=2,max-depth=2", "--importance", "--folds", 2, "--independent"],
    ],
)
def test_flags_give_what_they_give_in_memory(client, run, folder, tmp_path, large, more):
    command = ["evaluate", folder, "--target", "price", "--drop", "band", "--max-depth", 2, *more]
    found = []
    for flags in [], ["--scheduler", client.scheduler.address]:
        output = ["--json", "--predictions", path := tmp_path / f"{len(flags)}.csv"]
        status, text, messages = run(
            *command, "--prune", "none", "--metric", "mse", *output, *flags
        )
        assert status == 0, messages
        found.append(({k: json.loads(text)[k] for k in ("results", "details")}, pd.read_csv(path)))
    assert_close(found[1][0], found[0][0])
    pd.testing.assert_frame_equal(found[1][1], found[0][1])


def test_the_tree_beside_a_forest_is_printed_as_in_memory(client, run, folder):
    command = ["evaluate", folder, *TREE, "--prune", "none", "--folds", 2, "--subtree", 2]
    command += ["--forest-with", "trees=2,max-depth=2"]
    whole, parts = run(*command), run(*command, "--scheduler", client.scheduler.address)
    assert (parts[0], "Its best subtree" in parts[1]) == (0, True), parts[2]
    assert parts[1].splitlines()[-12:-1] == whole[1].splitlines()[-12:-1]


def test_a_test_table_on_partitions_scores_as_in_memory(client, run, folder):
    command = ["evaluate", folder, *TREE, "--test", folder / "3.parquet", "--json", "--subtree", 2]
    whole, parts = run(*command), run(*command, "--scheduler", client.scheduler.address)
    whole, parts = json.loads(whole[1]), json.loads(parts[1])
    assert parts["results"] == whole["results"]
    assert parts["details"]["tree"]["subtree"] == whole["details"]["tree"]["subtree"]


def test_an_unreadable_part_is_named_and_no_model_is_written(client, run, folder, tmp_path):
    (part := folder / "2.parquet").write_bytes(part.read_bytes()[:-200])
    flags = ["-o", tmp_path / "model.json", "--scheduler", client.scheduler.address]
    status, _, messages = run("fit", folder, *TREE, *flags)
    assert (status, messages.count("\n"), "2.parquet" in messages) == (1, 1, True)
    assert [path.name for path in tmp_path.iterdir()] == ["parts"]


def test_a_table_that_cannot_fit_is_told_the_two_flags(run, folder, monkeypatch):
    monkeypatch.setattr(memory, "free_memory", lambda: 1000)
    status, _, messages = run("evaluate", folder)
    assert (status, messages.count("\n")) == (1, 1)
    assert "--memory-limit" in messages
    assert "--scheduler" in messages


@pytest.mark.parametrize("size", ["lots", "3", "200MB"])
def test_a_bad_memory_limit_is_refused(run, folder, size):
    status, _, messages = run("evaluate", folder, "--memory-limit", size)
    assert (status, "at least 1GB" in messages) == (2, True)


@pytest.mark.skipif(sys.platform == "win32", reason="it signals a process group")
def test_ctrl_c_leaves_no_process_no_folder_and_no_model(folder, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    flags = ["-o", tmp_path / "model.json", "--memory-limit", "1GB", "--target", "price"]
    flags += ["--forest"]
    process = psutil.Popen(
        [sys.executable, "-m", "fasttree", "fit", folder, *flags],
        env=os.environ | {"TMPDIR": str(scratch), "DASK_FASTTREE__GATHER_ROWS": "1"},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        assert process.stderr.readline().startswith("Read 600 rows")
        family = [process, *process.children(recursive=True)]
        listening = [c for each in family for c in each.net_connections() if c.status == "LISTEN"]
        assert {each.laddr.ip for each in listening} == {"127.0.0.1"}
        assert list(scratch.iterdir())
    finally:
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does: the workers get it too
    try:
        messages = process.communicate(timeout=60)[1]
    finally:
        if process.poll() is None:
            process.kill()
    assert (process.returncode, messages.splitlines()[-1]) == (130, "Interrupted."), messages
    assert "Traceback" not in messages
    assert psutil.wait_procs(family, timeout=10)[1] == []
    assert list(scratch.iterdir()) == []
    assert not (tmp_path / "model.json").exists()


def test_subtrees_score_as_in_memory(client, run, folder, tmp_path, monkeypatch):
    monkeypatch.setattr("fasttree.report.page.render", lambda *_: b"")  # pictures are slow
    command = ["evaluate", folder, *TREE, "--prune", "none", "--subtree", 3, "--json"]
    command += ["--report", report := tmp_path / "report.html"]
    whole, parts = (
        json.loads(run(*command, "--folds", 2, *flags)[1])
        for flags in ([], ["--scheduler", client.scheduler.address])
    )
    cut = parts["details"]["tree"]["subtree"]
    assert cut == whole["details"]["tree"]["subtree"]
    assert cut["score"] != parts["results"]["tree"]["accuracy"]["score"]
    page = report.read_text("utf-8")
    assert "Its best subtree has these 3" in page
    assert "Measuring it on held-out rows takes --importance" in page
