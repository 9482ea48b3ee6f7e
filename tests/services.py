"""Private PostgreSQL and Redis servers, on free loopback ports."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import psycopg
import pytest

from tests.servers import Process, free_port


def _postgres_folder():
    if on_path := shutil.which("initdb"):
        return Path(on_path).parent
    # Debian keeps the server's programs off the PATH.
    for folder in sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True):
        if (folder / "initdb").exists():
            return folder
    pytest.skip("needs PostgreSQL's server programs")


class Postgres(Process):
    def __init__(self, *settings, parent=None):
        programs = _postgres_folder()
        self.port = free_port()
        self._folder = tempfile.mkdtemp(prefix="ninthcell-postgres-", dir=parent)
        options = {"cwd": self._folder}
        if os.geteuid() == 0:
            # PostgreSQL refuses to run as root.
            options["user"] = "nobody"
            shutil.chown(self._folder, "nobody")
        initdb = [programs / "initdb", "-D", self._folder, "-U", "postgres", "-A", "trust"]
        initdb += ["-E", "UTF8", "--locale=C", "--no-sync"]
        subprocess.run(initdb, check=True, capture_output=True, **options)
        command = [programs / "postgres", "-D", self._folder, "-p", str(self.port), "-k", ""]
        command += ["-h", "127.0.0.1", *(f"--{setting}" for setting in settings)]
        super().__init__(command, **options)

    def url(self, database="postgres"):
        return f"postgres://postgres@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"db_{secrets.token_hex(4)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def is_ready(self):
        try:
            psycopg.connect(self.url()).close()
        except psycopg.OperationalError:
            return False
        return True

    def kill(self):
        """The whole cluster at once, as a crash of its machine would."""
        if self.process.poll() is None:
            parent = psutil.Process(self.process.pid)
            parent.suspend()
            for child in parent.children():
                with suppress(psutil.NoSuchProcess):
                    child.kill()
        super().kill()

    def stop(self):
        # SIGTERM would wait for every client to leave.
        self.process.send_signal(signal.SIGINT)
        return self.process.wait(60)

    def __exit__(self, *exception):
        super().__exit__(*exception)
        shutil.rmtree(self._folder)


class Redis(Process):
    def __init__(self):
        if not shutil.which("redis-server"):
            pytest.skip("needs redis-server on PATH")
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        super().__init__(
            ["redis-server", "--port", str(self.port), "--bind", "127.0.0.1", "--save", ""]
        )

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@pytest.fixture(scope="session")
def postgres():
    with Postgres("fsync=off") as running:
        yield running


@pytest.fixture
def postgres_url(postgres):
    """A new, empty database."""
    return postgres.new_database()
