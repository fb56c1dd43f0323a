"""A throwaway PostgreSQL server on loopback."""

import glob
import os
import pwd
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

LOOPBACK = "127.0.0.1"


def free_port():
    with socket.create_server((LOOPBACK, 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running_server():
    """Gives the keywords with which pg8000 connects to it."""
    debian = sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True)
    initdb = shutil.which("initdb", path=os.pathsep.join([os.environ.get("PATH", ""), *debian]))
    if initdb is None:
        pytest.skip("PostgreSQL is not installed")

    with tempfile.TemporaryDirectory() as folder:
        account = {}
        if os.geteuid() == 0:  # the server refuses to run as root
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

        def run(program, arguments, *more):
            command = [Path(initdb).resolve().with_name(program), *arguments.split(), *more]
            subprocess.run(command, check=True, cwd=folder, timeout=120, **account)

        password, port = secrets.token_hex(), free_port()
        Path(folder, "password").write_text(password)
        Path(folder, "password").chmod(0o644)
        run("initdb", "-D data -N --no-locale -E UTF8 -U test -A password --pwfile password")
        # A zone other than UTC shows that the exports do not depend on it.
        options = f"-h {LOOPBACK} -p {port} -k '' -F -c timezone=Asia/Tokyo"
        run("pg_ctl", "start -D data -w -l log -o", options)
        try:
            yield {"user": "test", "host": LOOPBACK, "port": port, "password": password}
        finally:
            run("pg_ctl", "stop -D data -w -m immediate")
