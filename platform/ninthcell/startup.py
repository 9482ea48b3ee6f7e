"""Set Django up for a command, with the database at the current schema."""

import fcntl
import os
import resource
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module

import django
from django.conf import settings
from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from ninthcell import __version__
from ninthcell.scoring.errors import InputError

_MIGRATION_LOCK = 0x39C311
_CONNECTIONS = 65_536


def configure_django() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "ninthcell.settings"
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    django.setup()
    # Importing these registers the Celery application and the deployment checks.
    import_module("ninthcell.celery")
    import_module("ninthcell.deployment")


def load_django() -> None:
    configure_django()
    try:
        with _only_process():
            executor = MigrationExecutor(connection)
            _refuse_newer(executor.loader)
            if executor.migration_plan(executor.loader.graph.leaf_nodes()):
                call_command("migrate", verbosity=0, skip_checks=True)
    except OperationalError as error:
        raise InputError(f"Cannot open the database: {error}") from error


def _refuse_newer(loader: MigrationLoader) -> None:
    """Django would run on tables that a later version has changed, and could spoil them."""
    unknown = loader.applied_migrations.keys() - loader.disk_migrations.keys()
    if any(app == "assessments" for app, _ in unknown):
        raise InputError(
            f"This database was last opened by a version of Ninthcell later than {__version__}. "
            "Install that version again, or restore an earlier backup into a new data folder."
        )


def allow_many_connections() -> None:
    """Each participant holds a connection, and a process may by default open only about 1,000."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _CONNECTIONS if hard == resource.RLIM_INFINITY else min(hard, _CONNECTIONS)
    # macOS has a ceiling of its own, below the hard limit that it reports.
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


@contextmanager
def _only_process() -> Iterator[None]:
    """Processes that start together must not migrate together."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [_MIGRATION_LOCK])
            yield
            cursor.execute("SELECT pg_advisory_unlock(%s)", [_MIGRATION_LOCK])
    else:
        with (settings.DATA_FOLDER / "migration.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
