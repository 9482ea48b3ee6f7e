"""The processes and loops behind `serve`, `worker` and `sweep`."""

import logging
import os
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from celery.exceptions import SecurityWarning
from django.db import Error as DatabaseError
from django.db import connection

from ninthcell.assessments import tasks
from ninthcell.assessments.domain.housekeeping import delete_expired
from ninthcell.celery import app

logger = logging.getLogger(__name__)

_SWEEP_SECONDS = 2
_HOUSEKEEPING_SECONDS = 3600
_STOP_SECONDS = 3
_JOBS_NICENESS = 15


def run_worker(queues: Sequence[str]) -> None:
    if tasks.SCORES_QUEUE not in queues:
        _give_way()
    # Celery warns root that a pickled message could run code. These workers accept only JSON.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    # One task at a time: scoring works in batches, and a fit has threads of its own.
    arguments = ["--quiet", "worker", "--pool=solo", f"--queues={','.join(queues)}"]
    solitary = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.worker_main([*arguments, *solitary, "--loglevel=WARNING"])


def _give_way() -> None:
    """A long fit must not take the processor from participants.

    On Linux each thread has a priority of its own, and BLAS has already started its threads.
    """
    niceness = os.nice(_JOBS_NICENESS)
    for thread in Path("/proc/self/task").glob("*"):
        with suppress(ProcessLookupError):
            os.setpriority(os.PRIO_PROCESS, int(thread.name), niceness)


def exit_with_parent() -> None:
    """The parent holds this process's input open, so it closes even if the parent is killed."""

    def wait() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()


def sweep_until(stop: threading.Event) -> None:
    housekeeping_due = 0.0
    while not stop.is_set():
        try:
            tasks.sweep()
            if time.monotonic() >= housekeeping_due:
                housekeeping_due = time.monotonic() + _HOUSEKEEPING_SECONDS
                delete_expired()
        except DatabaseError as error:
            logger.warning("The sweep could not use the database: %s", error)
            connection.close()
        except Exception:
            logger.exception("The sweep failed, and will try again")
        stop.wait(_SWEEP_SECONDS)


@contextmanager
def background_work() -> Iterator[None]:
    """A worker for each queue, started again if it dies, and the sweep."""
    stop = threading.Event()
    threads = [threading.Thread(target=sweep_until, args=(stop,), daemon=True)]
    for queue in (tasks.SCORES_QUEUE, tasks.JOBS_QUEUE):
        threads.append(threading.Thread(target=_keep_worker, args=(queue, stop), daemon=True))
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        for thread in threads:
            thread.join(_STOP_SECONDS + 2)


def _keep_worker(queue: str, stop: threading.Event) -> None:
    command = [sys.executable, "-P", "-m", "ninthcell", "worker", "--queue", queue, "--child"]
    while not stop.is_set():
        # In its own group, so that Ctrl-C reaches the server alone. Not in its own session:
        # Linux shares the processor equally between sessions, whatever their priorities.
        with subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0) as worker:
            while worker.poll() is None and not stop.wait(1):
                pass
            if not stop.is_set():
                logger.warning("The %s worker stopped; starting another", queue)
            # Its work is in the database, so it has nothing to save.
            with suppress(subprocess.TimeoutExpired):
                worker.communicate(timeout=_STOP_SECONDS)
            worker.kill()
