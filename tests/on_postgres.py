"""Run the tests on a private PostgreSQL server: `python -m tests.on_postgres -m database`."""

import os
import subprocess
import sys

from tests.services import Postgres

with Postgres("fsync=off", "log_min_messages=fatal") as postgres:
    environment = {**os.environ, "DATABASE_URL": postgres.url()}
    status = subprocess.call([sys.executable, "-m", "pytest", *sys.argv[1:]], env=environment)
sys.exit(status)
