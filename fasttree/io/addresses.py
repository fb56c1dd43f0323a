"""The address of a database server, which may hold a password and is therefore never shown."""

import os
import re
from urllib.parse import unquote

# It also finds what was meant as one: of another server, a `Path`, with no scheme, or in keywords.
_ADDRESS = re.compile(
    r"""(?i)[\s'"]*(?:[a-z][\w+:]+://|postgres(?:ql)?:/|[\w.+-]{2,}:/?[^/\\]+@)"""
    r"|.*\b(?:password|pwd)\s*="
)
_PLAIN = r"(?:[^\s@/?%]|%(?!00)[0-9a-fA-F]{2})"
_HOST = r"(?:\[[\w:.%]+\]|(?:[\w.-]|%(?!00)[0-9a-fA-F]{2})*)(?::\d*)?"
_PARAMETER = rf"\w+=(?:(?![&=]){_PLAIN}|/)*"
_POSTGRES = (
    rf"postgres(?:ql)?://(?:(?P<user>{_PLAIN}*)@)?{_HOST}(?:,{_HOST})*(?:/(?:(?!=){_PLAIN})*)?"
    rf"(?:\?(?P<parameters>(?:{_PARAMETER}(?:&|\Z))*))?"
)


def is_address(path: str) -> bool:
    return bool(_ADDRESS.match(path)) and not os.path.exists(path)


def refuse_address(path: str | os.PathLike[str]) -> None:
    """Where only a file will do. The system's own error would quote the password."""
    if is_address(os.fspath(path)):
        raise ValueError("a file's path is needed here, not the address of a database")


def passwords_of(address: str) -> list[str]:
    """Those that libpq may use, in each spelling.

    An address is refused unless it is well formed. libpq would quote it, or take a piece of the
    password for a host or a port and quote that.
    """
    if not address.startswith(("postgresql:", "postgres:")):
        raise ValueError("only files, folders and addresses that start with postgresql:// are read")
    if not (parts := re.fullmatch(_POSTGRES, address)):
        raise ValueError(
            "the address does not go on as USER:PASSWORD@HOST:PORT/DATABASE?KEY=VALUE after its "
            "two slashes; percent-encode spaces and @ / ? & = % inside those parts, as in %40 for @"
        )
    pairs = (pair.partition("=") for pair in (parts["parameters"] or "").split("&"))
    written = [value for key, _, value in pairs if key.endswith(("password", "secret"))]
    written.append((parts["user"] or "").partition(":")[2])
    return list(filter(None, [*written, *map(unquote, written), os.environ.get("PGPASSWORD")]))
