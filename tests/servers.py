"""Ninthcell's own processes, on free loopback ports."""

import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path
from urllib.parse import urlsplit

from django.db import connection

COMMAND = [sys.executable, "-P", "-m", "ninthcell"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def prolific_query(person):
    return {"PROLIFIC_PID": person, "STUDY_ID": "study1", "SESSION_ID": f"session-{person}"}


def eventually(check, seconds=60):
    """The first true result of `check`. The limit only stops a failing test from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still {result!r} after {seconds} s"
        time.sleep(0.05)
    return result


def database_environment():
    """Variables that put another process on the test database."""
    environment = dict(os.environ)
    if url := environment.get("DATABASE_URL"):
        name = connection.settings_dict["NAME"]
        environment["DATABASE_URL"] = urlsplit(url)._replace(path=f"/{name}").geturl()
    return environment


def fresh_environment(data_folder, **variables):
    """Variables for a new installation, on SQLite unless told otherwise."""
    inherited = {k: v for k, v in os.environ.items() if k not in ("DATABASE_URL", "REDIS_URL")}
    return {**inherited, "NINTHCELL_DATA": str(data_folder), **variables}


def ninthcell(*arguments, environment, check=True):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], env=environment, capture_output=True, text=True
    )
    assert not check or done.returncode == 0, done.stderr
    return done


class Process:
    """A program that can be killed and started again, with all that it has printed."""

    def __init__(self, command, environment=None, **options):
        self._command, self._options = command, {"env": environment, **options}
        descriptor, name = tempfile.mkstemp(prefix="ninthcell-log-")
        os.close(descriptor)
        self._log = Path(name)

    @property
    def output(self):
        return self._log.read_text()

    def is_ready(self):
        return True

    def start(self, wait=True):
        with self._log.open("a") as log:
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log, **self._options)
        if wait:
            eventually(lambda: self.process.poll() is not None or self.is_ready(), 120)
            assert self.process.poll() is None, self.output

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(30)
        finally:
            self.kill()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()
        print(self.output[-5000:], file=sys.stderr, end="")
        self._log.unlink()


class Server(Process):
    def __init__(self, environment, *arguments, program=COMMAND, **options):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = environment
        command = [*program, "serve", "--port", str(self.port), *arguments]
        super().__init__(command, environment, **options)

    def is_ready(self):
        try:
            with urllib.request.urlopen(f"{self.url}/healthz", timeout=60):
                return True
        except OSError:
            return False
