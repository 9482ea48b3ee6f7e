import json
import sys
from urllib.error import HTTPError
from urllib.request import urlopen

import click
from django.conf import settings
from django.core.checks import run_checks
from redis import Redis, RedisError

from ninthcell.deployment import CHECK_TAG

_ADVICE = {
    "database": "The web server cannot use its database. See its log.",
    "scores_current": "Scores are over 30 s behind. Are a worker and the sweep running?",
    "host": "The proxy changes the Host header, or the server has another NINTHCELL_URL.",
    "proxy": (
        "The server takes HTTPS requests for plain HTTP. The proxy must send X-Forwarded-Proto "
        "and X-Forwarded-For, from an address in NINTHCELL_TRUSTED_PROXIES."
    ),
}


@click.command()
def command() -> None:
    """Check the settings, Redis, and the running server through its public address."""
    problems = [f"{found.msg} {found.hint}" for found in run_checks(tags=[CHECK_TAG])]
    problems += _redis_problems() + _server_problems()
    for problem in problems:
        click.echo(problem, err=True)
    if problems:
        sys.exit(1)
    click.echo(f"{settings.PUBLIC_URL} is ready for participants.")


def _redis_problems() -> list[str]:
    try:
        if settings.REDIS_URL:
            with Redis.from_url(settings.REDIS_URL, socket_connect_timeout=2) as redis:
                redis.ping()
    except (RedisError, ValueError) as error:
        return [f"REDIS_URL does not work: {error}"]
    return []


def _server_problems() -> list[str]:
    url = f"{settings.PUBLIC_URL}/readyz"
    try:
        with urlopen(url, timeout=10) as response:
            report = json.load(response)
    except HTTPError as error:
        error.close()
        advice = {400: _ADVICE["host"], 503: _ADVICE["database"]}.get(error.code, "")
        return [f"{url} answered with status {error.code}. {advice}"]
    except (OSError, ValueError) as error:
        return [f"{url} did not answer as Ninthcell ({error}). Check DNS, proxy and certificate."]
    report["host"] = (
        report["asked_as"].partition("://")[2] == settings.PUBLIC_URL.partition("://")[2]
    )
    report["proxy"] = report["asked_as"].partition(":")[0] == settings.PUBLIC_URL.partition(":")[0]
    return [advice for name, advice in _ADVICE.items() if not report[name]]
