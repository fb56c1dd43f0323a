"""Importing the packages that only an extra installs."""

from importlib import import_module
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, or say how to install the extra that brings it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        package = module.partition(".")[0]
        raise ImportError(
            f"this needs {package}, which the '{extra}' extra installs: "
            f'run pip install ".[{extra}]" in the folder of fasttree\'s source',
            name=package,
        ) from error
