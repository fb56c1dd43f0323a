"""The group of commands, and how each kind of failure ends: one line, and an exit status."""

import atexit
import errno
import gc
import io
import os
import re
import signal
import sys
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any, NoReturn

import click

from fasttree._wording import naming_flags
from fasttree.cli import compare, drift, evaluate, export, fit, plot, predict, score, show
from fasttree.cli.screen import note
from fasttree.cli.signals import Stopped, raising_on_signals

_BAD_INPUT, _WRONG_USAGE = 1, 2
_SIGNALLED, _CLOSED_PIPE = 128, 141  # a shell reports 128 plus the number of the signal
# An address in the place of another argument is quoted by click, or as a file's name.
_ADDRESS = r"(?:(postgres[\w+]*:)/.*|(\w:)//\S*)(?:@|password=)\S*"


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="fasttree")
def fasttree() -> None:
    """Grow exact decision trees, and learn honestly how good they are.

    \b
    Start with:  fasttree evaluate table.csv --target COLUMN
    DATA is a file of a table, a folder of parts or a database; - is standard input.
    """


for _module in (evaluate, compare, fit, score, predict, drift, show, export, plot):
    fasttree.add_command(_module.command, _module.__name__.rpartition(".")[2])


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run the command line, and exit with its status."""
    if arguments is None:  # the process is the command's own
        _collect_seldom()
        # NumPy's BLAS threads spin for 2**26 cycles when idle, on the cores that the trees need.
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
        # Arrow's own pool reserves a gigabyte, which counts against a limit on memory.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    _replace_closed_streams()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings(), naming_flags():
        warnings.showwarning = partial(_show_warning, set())
        sys.exit(_run(list(sys.argv[1:] if arguments is None else arguments)))


def _run(arguments: list[str]) -> int:
    try:
        with raising_on_signals(), fasttree.make_context("fasttree", arguments) as context:
            fasttree.invoke(context)
            sys.stdout.flush()
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return _WRONG_USAGE
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "fasttree"
        return _fail(f"{error.format_message()} (see '{command} --help')", _WRONG_USAGE)
    except click.ClickException as error:
        return _fail(error.format_message())
    except Stopped as stop:
        if stop.signal_number == signal.SIGINT:
            note("Interrupted.")
        return _SIGNALLED + stop.signal_number
    except OSError as error:
        _abandon_unwritable_output()
        if isinstance(error, BrokenPipeError):
            return _CLOSED_PIPE
        if error.errno == errno.EBADF and sys.__stdout__ is None:
            return _fail("standard output is closed")
        return _fail(
            f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error
        )
    except MemoryError:
        if any(each.startswith("--forest") for each in arguments):  # it works only in memory
            return _fail("out of memory; use fewer --trees, or --forest-with max-leaf-nodes=N")
        return _fail("out of memory; use --memory-limit, fewer columns (--drop), or fewer --jobs")
    except (ValueError, TypeError, ImportError, RuntimeError) as error:
        return _fail(error)
    return 0


def _fail(cause: object, status: int = _BAD_INPUT) -> int:
    line = " ".join(map(str.strip, str(cause).splitlines()))
    note("Error: " + re.sub(_ADDRESS, r"\1\2//...", line), "red")
    return status


def _collect_seldom() -> None:
    """Collections walk the imported modules, at the start and at exit, and free next to nothing."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def _replace_closed_streams() -> None:
    """Python gives None for a closed stream. Notes may be lost, but writing a result must fail."""
    for name, access, mode in (
        ("stdin", os.O_RDONLY, "r"),
        ("stdout", os.O_RDONLY, "w"),
        ("stderr", os.O_WRONLY, "w"),
    ):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), mode, encoding="utf-8"))


def _abandon_unwritable_output() -> None:
    """Otherwise Python tries to flush it again at exit, and prints a second error."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _show_warning(shown: set[str], message: Warning | str, *_: Any, **__: Any) -> None:
    """Each once: Python's own memory of them is wiped whenever a library changes its filters."""
    if str(message) not in shown:
        shown.add(str(message))
        note(f"Warning: {message}", "yellow")
