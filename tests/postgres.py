"""A real PostgreSQL server on a scratch folder, a standby of it, and PgBouncer in front of it."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import psycopg

from .programs import require_program
from .servers import eventually

# Debian keeps the server's programs off the PATH.
DEBIAN_FOLDERS = sorted(Path("/usr/lib/postgresql").glob("*/bin"))


# Neither PostgreSQL nor PgBouncer runs as root.
USER = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Postgres:
    def __init__(self, *settings, standby_of=None):
        found = DEBIAN_FOLDERS[-1:] or [Path(require_program("initdb")).parent]
        self._programs, self._settings = found[0], settings
        self._primary, self.port = standby_of, free_port()

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="evalgauge-postgres-"))
        if USER:
            shutil.chown(self.folder, USER)
        if self._primary:
            copy = ["--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--no-manifest"]
            self._run("pg_basebackup", f"--dbname={self._primary.url()}", *copy)
        else:
            self._run("initdb", "--username=evalgauge", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    @property
    def pid(self):
        return int((self.folder / "data" / "postmaster.pid").read_text().split()[0])

    def start(self):
        settings = [f"port={self.port}", "listen_addresses=127.0.0.1", "unix_socket_directories=", *self._settings]
        options = " ".join(f"-c {setting}" for setting in settings)
        self._run("pg_ctl", "start", "--wait", f"--log={self.folder}/log", f"--options={options}")

    def stop(self):
        """Like a crash: it starts again from its log."""
        if (self.folder / "data" / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def promote(self):
        self._run("pg_ctl", "promote", "--wait")

    def url(self, name="postgres"):
        return f"postgresql://evalgauge@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        """Returns its URL."""
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def _run(self, program, *arguments):
        command = [self._programs / program, f"--pgdata={self.folder}/data", *arguments]
        # Not subprocess's own `user`, which needs a real fork, and that is unsafe while gRPC calls are running.
        as_user = [shutil.which("runuser", path="/usr/sbin:/sbin"), "-u", USER, "--"] if USER else []
        done = subprocess.run([*as_user, *command], cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def pgbouncer(postgres, folder, *settings):
    """Yields its port."""
    program, port = require_program("pgbouncer"), free_port()
    own = ["listen_addr=127.0.0.1", f"listen_port={port}", "unix_socket_dir=", "auth_type=any", *settings]
    lines = ["[databases]", f"* = host=127.0.0.1 port={postgres.port} user=evalgauge", "[pgbouncer]", *own]
    (folder / "pgbouncer.ini").write_text("\n".join(lines))
    with (folder / "pgbouncer.log").open("w") as log:
        process = subprocess.Popen([program, *(["-u", USER] if USER else []), folder / "pgbouncer.ini"], stderr=log)
    try:
        eventually(lambda: "process up" in (folder / "pgbouncer.log").read_text())
        yield port
    finally:
        process.kill()
        process.wait()
