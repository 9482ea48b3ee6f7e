import signal
import threading

import click

from ninthcell.processes import sweep_until


@click.command()
def command() -> None:
    """Release abandoned places and requeue lost work, every two seconds until stopped."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    sweep_until(stop)
