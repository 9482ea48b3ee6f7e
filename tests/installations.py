"""Whole installations as plain processes, seen from outside: by command line, HTTP and SQL."""

import sqlite3
import tomllib
from contextlib import ExitStack, closing
from pathlib import Path

import msgspec
import psycopg

from tests.servers import COMMAND, Process, Server, fresh_environment, ninthcell
from tests.services import Postgres, Redis
from tests.shared import shared


class Installation(ExitStack):
    """`webs` are its web servers, and `parts` all that can be killed, by name."""

    def __init__(self, folder):
        super().__init__()
        self.folder = Path(folder)
        self.environment = fresh_environment(self.folder / "data")

    def run(self, *arguments):
        return ninthcell(*arguments, environment=self.environment).stdout

    def import_mars(self):
        sources = [shared(f"mars-ib/{n}") for n in ("images-original-colours.zip", "stats.csv")]
        self.run("bank", "import", *sources, "--name", "mars-ib")

    def open_study(self, name, preset, scratch, bank="", **block):
        """The path of its link. One address may send any number of people."""
        self.run("study", "create", f"{name}-model", "--preset", preset, "--bank", bank, "--draft")
        spec = tomllib.loads(self.run("study", "show", f"{name}-model"))
        spec["recruitment"]["arrivals_per_address"] = 1_000_000
        spec["blocks"][0] |= block
        path = Path(scratch) / f"{name}.toml"
        path.write_bytes(msgspec.toml.encode(spec))
        link = self.run("study", "create", name, "--from", path).splitlines()[-1]
        return link[link.index("/s/") :]


class Embedded(Installation):
    """`ninthcell serve` on SQLite."""

    def __enter__(self):
        self.webs = [self.enter_context(Server(self.environment))]
        self.parts = {"web": self.webs[0]}
        return self

    def query(self, sql):
        path = self.folder / "data" / "ninthcell.sqlite3"
        with closing(sqlite3.connect(path, timeout=30)) as connection:
            return connection.execute(sql).fetchall()


class Scaled(Installation):
    """The processes of docker-compose.yml, less Caddy."""

    def __enter__(self):
        with ExitStack() as stack:
            self.postgres = stack.enter_context(Postgres(parent=self.folder))
            self.redis = stack.enter_context(Redis())
            self.environment |= {
                "DATABASE_URL": self.postgres.new_database(),
                "REDIS_URL": self.redis.url,
            }
            self.run("upgrade")
            self.webs = [Server(self.environment, "--web-only") for _ in range(2)]
            self.parts = {
                "scores": Process([*COMMAND, "worker", "--queue", "scores"], self.environment),
                "jobs": Process([*COMMAND, "worker", "--queue", "jobs"], self.environment),
                "sweep": Process([*COMMAND, "sweep"], self.environment),
                "web": self.webs[0],
                "web2": self.webs[1],
            }
            for part in self.parts.values():
                stack.enter_context(part)
            self.parts |= {"postgres": self.postgres, "redis": self.redis}
            self.enter_context(stack.pop_all())
        return self

    def query(self, sql):
        with psycopg.connect(self.environment["DATABASE_URL"]) as connection:
            return connection.execute(sql).fetchall()
