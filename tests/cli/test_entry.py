"""How a command ends when something is wrong."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

FIT = "fit penguins.csv --target species --prune none"
EVALUATE = "evaluate penguins.csv --target species"
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and limits")


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("evaluate absent.csv", 1, "absent.csv: No such file"),
        ("evaluate penguins.csv --target speces", 1, "did you mean 'species'"),
        (f"{EVALUATE} --encoding hex", 1, "not a known encoding"),
        (f"{EVALUATE} --folds 345", 1, "more folds than rows"),
        (f"{EVALUATE} --metric rmse", 1, "not a metric for classification"),
        (f"{EVALUATE} --positive Emperor", 1, "not one of the classes"),
        (f"{EVALUATE} --weight island", 1, "--weight needs a column of numbers"),
        (f"{EVALUATE} --time island", 1, "'island' is text"),
        (f"{EVALUATE} --group sex", 1, "'sex' needs a value in every row, but line 5"),
        (f"{EVALUATE} --task regression", 1, "'Adelie' does not read as a number"),
        (f"{EVALUATE} --predictions penguins.csv", 1, "already in use"),
        (f"{EVALUATE} --report absent/r.html", 1, "absent/r.html: No such file"),
        (f"{EVALUATE} --folds 1", 2, "--folds"),
        (f"{EVALUATE} --test-size 1.5", 2, "--test-size"),
        (f"{EVALUATE} --folds 3 --test-size 9", 2, "--test-size and --folds exclude each other"),
        (f"{EVALUATE} --repeats 1000000000", 2, "--repeats"),
        (f"{EVALUATE} --test t.csv --folds 3", 2, "--test and --folds exclude each other"),
        (f"{EVALUATE} --test absent.csv", 1, "absent.csv: No such file"),
        (f"{EVALUATE} --proba", 2, "--proba needs --predictions"),
        (f"{EVALUATE} --memory-limit 1GB --scheduler here", 2, "exclude each other"),
        (
            f"{EVALUATE} --memory-limit 1GB --forest-with kind=oblique",
            2,
            "oblique does not work on",
        ),
        (f"{EVALUATE} --criterion luck", 2, "'luck' is not one of 'entropy', 'gini'"),
        (f"{EVALUATE} --predictions p.xlsx", 1, "p.xlsx"),
        (f"{EVALUATE} --gap 1", 2, "--gap needs --time"),
        (f"{EVALUATE} --prune cv --ccp-alpha 1", 2, "exclude each other"),
        (f"{EVALUATE} --max-dept 3", 2, "--max-depth"),
        (f"{EVALUATE} --jobs 0", 2, "--jobs"),
        ("compare penguins.csv --algorithm json", 2, "MODULE:NAME"),
        ("compare penguins.csv --algorithm json:loads(open(1))", 2, "plain values"),
        ("compare penguins.csv --algorithm json:absent", 1, "no attribute 'absent'"),
        ("compare penguins.csv --tree depth=3", 2, "--tree depth=3"),
        (FIT, 2, "--output"),
        ("show penguins.csv", 1, "penguins.csv"),
        ("predict absent.json penguins.csv", 1, "absent.json: No such file"),
    ],
)
def test_one_line_names_the_cause(run, line, status, cause):
    assert re.fullmatch(f"Error: .*{re.escape(cause)}.*\n", run(line, status).err)


def start(line, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.Popen([sys.executable, "-m", "fasttree", *line.split()], **options)


def ending(process, given=None):
    with process:
        try:
            errors = process.communicate(given, timeout=60)[1]
        finally:
            process.kill()
    return process.returncode, errors


@pytest.fixture
def earlier(run, tmp_path):
    """A model, and an output file that must come through whole, with nothing left beside it."""
    run(f"{FIT} -o m.json")
    (tmp_path / "out").write_text("earlier")
    yield
    assert (tmp_path / "out").read_text() == "earlier"
    assert sorted(os.listdir(tmp_path)) == ["m.json", "out", "penguins.csv"]


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "fasttree", "--help"]
    finished = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "evaluate" in finished.stdout
    assert not re.findall(r"\| +(pyarrow|rich|scipy|joblib|matplotlib)\n", finished.stderr)


def test_standard_input(run):
    process = start("fit - --target species --prune none -o piped.json", stdin=subprocess.PIPE)
    assert ending(process, Path("penguins.csv").read_text())[0] == 0
    run(f"{FIT} -o m.json")
    assert Path("piped.json").read_text() == Path("m.json").read_text()


def test_a_screen_that_shows_only_ascii(run, save):
    save("t.csv", "x,y", [(0.5, "é"), (1.5, "木")])
    run("fit t.csv --prune none -o m.json")
    narrow = os.environ | {"PYTHONIOENCODING": "latin-1"}
    assert ending(start("show m.json", env=narrow, encoding="latin-1")) == (0, "")


@posix
@pytest.mark.parametrize("line", ["predict m.json penguins.csv", "show m.json", "--help"])
def test_a_closed_pipe(earlier, line):
    reader, writer = os.pipe()
    os.close(reader)
    process = start(line, stdout=writer)
    os.close(writer)
    status, errors = ending(process)
    assert (status, re.sub("Read .*\n", "", errors)) == (141, "")


@posix
@pytest.mark.parametrize("line", ["predict m.json penguins.csv", "show m.json", EVALUATE])
def test_a_closed_standard_output(earlier, line):
    status, errors = ending(start(line, preexec_fn=lambda: os.close(1)))
    assert (status, re.sub("Read .*\n", "", errors)) == (1, "Error: standard output is closed\n")


@posix
def test_fit_needs_no_standard_stream(run):
    assert ending(start(f"{FIT} -o m.json", preexec_fn=lambda: os.closerange(0, 3))) == (0, "")
    assert "predicts 'species'" in run("show m.json").out


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_behind_standard_output(earlier):
    with open("/dev/full", "w") as full:
        assert ending(start("show m.json", stdout=full)) == (1, "Error: No space left on device\n")


@pytest.mark.parametrize(
    "line",
    [f"{FIT} -o out", "predict m.json penguins.csv -o out", f"{EVALUATE} --predictions out"],
)
def test_a_full_disk(run, earlier, monkeypatch, line):
    def no_space(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", no_space)
    assert run(line, status=1).err.endswith("Error: out: No space left on device\n")


@posix
@pytest.mark.parametrize(
    ("room", "file"),  # the reader's copy of the table takes 15,000 bytes
    [(17_000, "out"), (9_000, f"the copy of penguins.csv in {tempfile.gettempdir()} (see TMPDIR)")],
    ids=["output", "copy"],
)
def test_a_file_that_stops_growing_midway(earlier, room, file):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    line = "predict m.json penguins.csv --keep 1,2,3,4,5,6,7,8 --proba -o out"
    assert ending(start(line, preexec_fn=limit)) == (1, f"Error: {file}: File too large\n")


@pytest.mark.skipif(sys.platform != "linux", reason="needs to give up root's rights")
def test_a_read_only_folder(run):
    run(f"{FIT} -o m.json")
    user = os.getuid()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "m.json")
        path.write_text("earlier")
        path.chmod(0o666)
        os.chmod(folder, 0o555)
        os.setresuid(user or 65534, user or 65534, user)
        try:
            finished = run(f"{FIT} -o {path}", status=1)
        finally:
            os.setresuid(user, user, user)
        assert finished.err == f"Error: {path}: Permission denied\n"
        assert path.read_text() == "earlier"


def hears_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job inherits "ignore"


each_signal = pytest.mark.parametrize(
    ("name", "expected"), [("SIGINT", (130, "Interrupted.\n")), ("SIGTERM", (143, ""))]
)


@posix
@each_signal
def test_stopped_while_writing(earlier, name, expected):
    process = start("predict m.json - -o out", stdin=subprocess.PIPE, preexec_fn=hears_ctrl_c)
    while not list(Path().glob(".out.*")) and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(getattr(signal, name))
    assert ending(process) == expected


def compare_with_library(source, **options):
    Path("library.py").write_text(f"import signal, time\n{source}\n")
    return ending(start("compare penguins.csv --algorithm library:make()", **options))


@posix
@each_signal
@pytest.mark.parametrize("reaction", ["raise", "raise ImportError"])
def test_stopped_while_a_library_loads(run, name, expected, reaction):
    source = f"try: signal.raise_signal(signal.{name})\nexcept BaseException: {reaction}"
    assert compare_with_library(source, preexec_fn=hears_ctrl_c) == expected


@posix
@each_signal
def test_stopped_during_a_duckdb_query(run, name, expected):
    source = (
        "import duckdb, os, threading\n"
        "connection = duckdb.connect(config={'threads': 1})\n"
        f"threading.Timer(0.2, os.kill, (os.getpid(), signal.{name})).start()\n"
        "connection.execute('SELECT sum(hash(range)) FROM range(1000000000000)')"
    )
    assert compare_with_library(source, preexec_fn=hears_ctrl_c) == expected


@posix
def test_a_background_job_ignores_ctrl_c(run):
    status, errors = compare_with_library(
        "signal.raise_signal(signal.SIGINT)",
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN),
    )
    assert status == 1
    assert "no attribute 'make'" in errors


@posix
def test_ctrl_c_while_evaluating(earlier):
    process = start(f"{EVALUATE} --repeats 900 --predictions out", preexec_fn=hears_ctrl_c)
    assert process.stdout.readline().startswith("Read 344 rows")
    time.sleep(1)
    process.send_signal(signal.SIGINT)
    assert ending(process) == (130, "Interrupted.\n")


def test_the_command_keeps_arrow_from_reserving_memory():
    program = (
        "import atexit; from fasttree.cli import main; "
        "atexit.register(lambda: print(__import__('pyarrow').default_memory_pool().backend_name)); "
        "main()"
    )
    done = subprocess.run([sys.executable, "-c", program, "--help"], capture_output=True, text=True)
    assert done.stdout.split()[-1] == "system"
