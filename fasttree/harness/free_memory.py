"""The memory that this process may still take."""

import mmap
import os
from contextlib import suppress
from pathlib import Path


def free_memory() -> int | None:
    """What the process may still take, by the machine's, the container's and its own limits."""
    mapped = resident = data = 0
    with suppress(OSError):
        pages = Path("/proc/self/statm").read_text().split()
        mapped, resident, data = (int(pages[at]) * mmap.PAGESIZE for at in (0, 1, 5))
    limits = []  # each with what counts against it already
    with suppress(AttributeError, ValueError, OSError):
        limits.append((mmap.PAGESIZE * os.sysconf("SC_PHYS_PAGES"), resident))
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(ValueError, OSError):
            limits.append((int(Path("/sys/fs/cgroup", name).read_text()), resident))
    with suppress(ImportError):
        import resource

        for kind, used in (resource.RLIMIT_AS, mapped), (resource.RLIMIT_DATA, data):
            limits.append((resource.getrlimit(kind)[0], used))
    return min((max(0, limit - used) for limit, used in limits if limit > 0), default=None)
