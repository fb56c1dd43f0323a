import glob
import os
import pwd
import shutil
import subprocess
import tempfile

import pytest


@pytest.fixture(scope="session")
def postgres():
    """A connection to a throwaway server, which listens only on a socket in a private folder."""
    debian = sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True)
    initdb = shutil.which("initdb", path=os.pathsep.join([os.environ.get("PATH", ""), *debian]))
    if initdb is None:
        pytest.skip("PostgreSQL is not installed")
    import pg8000.dbapi

    with tempfile.TemporaryDirectory(prefix="pg", dir="/tmp") as folder:  # a socket's path is short
        account = {}
        if os.geteuid() == 0:  # the server refuses to run as root
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

        def run(program, *arguments):
            path = os.path.join(os.path.dirname(os.path.realpath(initdb)), program)
            command = [path, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, cwd=folder, timeout=120, **account)

        run("initdb", "--no-sync", "--no-locale", "-E", "UTF8", "-A", "trust", "-U", "test")
        # A zone other than UTC shows that the exports do not depend on it.
        options = f"-k {folder} -p 5432 -c listen_addresses= -c fsync=off -c timezone=Asia/Tokyo"
        run("pg_ctl", "start", "-w", "-l", f"{folder}/log", "-o", options)
        try:
            socket = f"{folder}/.s.PGSQL.5432"
            connection = pg8000.dbapi.connect("test", database="postgres", unix_sock=socket)
            connection.autocommit = True
            yield connection
            connection.close()
        finally:
            run("pg_ctl", "stop", "-w", "-m", "immediate")
