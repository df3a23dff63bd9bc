"""A real PostgreSQL server on a scratch folder."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg

from .programs import require_program

# Debian keeps the server's programs off the PATH.
DEBIAN_FOLDERS = sorted(Path("/usr/lib/postgresql").glob("*/bin"))


class Postgres:
    def __init__(self, *settings):
        found = DEBIAN_FOLDERS[-1:] or [Path(require_program("initdb")).parent]
        self._programs, self._settings = found[0], settings
        # It refuses to run as root.
        self._user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="evalgauge-postgres-"))
        if self._user:
            shutil.chown(self.folder, self._user)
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
        as_user = [shutil.which("runuser", path="/usr/sbin:/sbin"), "-u", self._user, "--"] if self._user else []
        done = subprocess.run([*as_user, *command], cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
