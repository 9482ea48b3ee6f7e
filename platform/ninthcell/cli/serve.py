import gc
import signal
import socket
import sys
from contextlib import nullcontext

import click
import uvicorn
from django.conf import settings
from django.core.checks import run_checks

from ninthcell import environment
from ninthcell.assessments.domain import recruiters, studies
from ninthcell.assessments.domain.accounts import first_sign_in_link
from ninthcell.assessments.domain.presets import preset_spec
from ninthcell.assessments.models import Bank, Study
from ninthcell.deployment import CHECK_TAG, check_listening
from ninthcell.processes import background_work
from ninthcell.scoring.errors import InputError
from ninthcell.startup import allow_many_connections

_BACKLOG = 4096


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=environment.DEFAULT_PORT,
    show_default=True,
    help="0 takes any free port.",
)
@click.option("--web-only", is_flag=True, help="Start no workers and no sweep (scaled set-up).")
def command(host: str, port: int, web_only: bool) -> None:
    """Run the web server, its workers and the sweep, and print a sign-in link."""
    allow_many_connections()
    listener = _listen(host, port)
    _settle_addresses(listener)
    for problem in (*run_checks(tags=[CHECK_TAG]), *check_listening(host, web_only)):
        if problem.is_serious():
            raise InputError(f"{problem.msg} {problem.hint}")
        click.echo(f"Warning: {problem.msg} {problem.hint}", err=True)
    config = uvicorn.Config(
        "ninthcell.asgi:application",
        # An access log would hold participants' ids and addresses.
        access_log=False,
        log_config=None,
        lifespan="off",
        server_header=False,
        backlog=_BACKLOG,
        # Longer than a trial, so that an answer finds its connection still open.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
        ws_max_size=2**16,
        forwarded_allow_ips=settings.TRUSTED_PROXIES,
    )
    config.load()
    # Uvicorn raises the signal again once it has stopped, which must not skip the clean-up.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(0))
    with nullcontext() if web_only else background_work():
        _print_links(web_only)
        # The writer thread should not wait Python's usual 5 ms behind a page being rendered.
        sys.setswitchinterval(0.0005)
        gc.freeze()
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port} ({error.strerror}). Try --port."
        ) from error


def _settle_addresses(listener: socket.socket) -> None:
    """Only now is the port known."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    environment.remember_local_url(f"http://{f'[{host}]' if ':' in host else host}:{port}")
    settings.PUBLIC_URL = environment.public_url()


def _print_links(web_only: bool) -> None:
    click.echo(f"Ninthcell is running, with its data in {settings.DATA_FOLDER}. Ctrl-C stops it.")
    if web_only:
        click.echo("Run `ninthcell account` for a sign-in link.")
        return
    first_run = not (Study.objects.exists() or Bank.objects.filter(name="demo").exists())
    if first_run and not settings.IS_PUBLIC:
        demo = studies.create_study("demo", preset_spec("demo"))
        studies.set_status(demo, Study.Status.OPEN, None)
    for demo in Study.objects.filter(name="demo", status=Study.Status.OPEN):
        click.echo(f"Take the demo study:  {recruiters.participant_link(demo.waves.all()[0])}")
    click.echo(f"Sign in (works once): {first_sign_in_link()}")
