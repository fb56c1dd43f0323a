"""Writing a file so that a failure leaves the earlier one whole."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from fasttree.io.addresses import refuse_address


@contextmanager
def atomic_write(path: str | os.PathLike[str], mode: str = "w") -> Iterator[IO[Any]]:
    """Open a file that takes the place of `path` only if the block ends without an error.

    `mode` is "w" (UTF-8, line ends as written) or "wb". A link is followed and an earlier file's
    permissions are kept. A device or a pipe cannot be replaced, so it is written directly.
    """
    text: dict[str, Any] = {} if "b" in mode else {"encoding": "utf-8", "newline": ""}
    earlier = os.stat(path).st_mode if os.path.exists(path) else None
    final = Path(os.path.realpath(path))
    if not final.parent.is_dir():  # a new file may well have a name such as pwd=1/out.csv
        refuse_address(path)
    draft = final.with_name(f".{final.name[:50]}.{os.urandom(6).hex()}.tmp")
    try:
        if earlier is not None and not stat.S_ISREG(earlier):
            with open(path, mode, **text) as stream:
                yield stream
            return
        if earlier is not None:
            os.close(os.open(path, os.O_WRONLY))  # renaming would get past a write-protected file
        with open(draft, mode.replace("w", "x"), **text) as stream:
            if earlier is not None:
                draft.chmod(stat.S_IMODE(earlier))
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(final)
    except OSError as error:
        if error.errno is not None and error.filename in (None, str(draft)):
            error.filename = os.fspath(path)
        raise
    finally:
        if os.path.exists(draft):
            draft.unlink()
