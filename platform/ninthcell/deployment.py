"""Checks that catch a wrong host, proxy or HTTPS setting before a participant does."""

import os
import sqlite3
from ipaddress import ip_network
from typing import Any

from django.conf import settings
from django.core.checks import CheckMessage, Error, register
from django.core.checks import Warning as Caution
from django.db import connection

from ninthcell.environment import LOOPBACK_HOSTS

CHECK_TAG = "ninthcell"
_OLDEST_SQLITE = (3, 33)


@register(CHECK_TAG)
def check_settings(**kwargs: Any) -> list[CheckMessage]:
    problems: list[CheckMessage] = []
    if settings.IS_PUBLIC and not settings.PUBLIC_URL.startswith("https://"):
        message = "NINTHCELL_URL is not HTTPS, so answers and sign-ins travel unencrypted."
        problems.append(
            Caution(message, "Put a proxy such as Caddy in front.", id="ninthcell.W001")
        )
    for proxy in settings.TRUSTED_PROXIES:
        if not _is_narrow_network(proxy):
            message = f"NINTHCELL_TRUSTED_PROXIES has {proxy!r}."
            hint = "List the proxy's address or network; trusting everyone defeats the rate limits."
            problems.append(Error(message, hint, id="ninthcell.E002"))
    if 0 < len(os.environ.get("NINTHCELL_SECRET_KEY", "")) < 32:
        hint = "Use at least 32 random characters, or unset it to have one generated."
        problems.append(Error("NINTHCELL_SECRET_KEY is short.", hint, id="ninthcell.E003"))
    if connection.vendor not in ("sqlite", "postgresql"):
        hint = "Use a postgres:// address, or unset it for SQLite."
        problems.append(Error("DATABASE_URL is not supported.", hint, id="ninthcell.E004"))
    if connection.vendor == "sqlite" and sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        message = f"This Python has SQLite {sqlite3.sqlite_version}."
        problems.append(Error(message, "Version 3.33 or later is needed.", id="ninthcell.E005"))
    return problems


def check_listening(host: str, web_only: bool) -> list[CheckMessage]:
    """What can be judged only from `serve`'s options."""
    problems: list[CheckMessage] = []
    exposed = host not in LOOPBACK_HOSTS
    if exposed and not os.environ.get("NINTHCELL_URL"):
        message = f"Listening on {host}, but NINTHCELL_URL is not set."
        hint = "Set it to the address that people open, or links and sign-in work only from here."
        problems.append(Caution(message, hint))
    local_proxies = set(settings.TRUSTED_PROXIES) <= set(LOOPBACK_HOSTS)
    if exposed and local_proxies and settings.PUBLIC_URL.startswith("https://"):
        message = "Only a proxy on this machine is trusted, yet the server listens on the network."
        hint = "Set NINTHCELL_TRUSTED_PROXIES, or all participants will share one rate limit."
        problems.append(Caution(message, hint))
    if web_only and not settings.REDIS_URL:
        hint = "Set REDIS_URL, unless the workers run on this machine with this data folder."
        problems.append(Caution("--web-only was given without Redis.", hint))
    return problems


def _is_narrow_network(text: str) -> bool:
    try:
        return ip_network(text).prefixlen > 0
    except ValueError:
        return False
