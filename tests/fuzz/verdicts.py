"""What tells a clear refusal from an accident."""

import traceback
import warnings
from contextlib import contextmanager
from pathlib import Path

import fasttree as ft

PACKAGE = Path(ft.__file__).parent


class Refused(Exception):
    pass


@contextmanager
def refusing(*kinds):
    """Raises Refused for an error that a `raise` in fasttree made, and lets any other through.

    A warning of NumPy's about overflow is an accident too.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.simplefilter("error", RuntimeWarning)
        try:
            yield
        except kinds as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            if Path(frame.filename).is_relative_to(PACKAGE) and frame.line.startswith("raise"):
                raise Refused from error
            raise
