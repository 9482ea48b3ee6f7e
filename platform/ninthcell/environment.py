"""The data folder and the environment variables that configure an installation."""

import os
import secrets
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from urllib.parse import urlsplit

from platformdirs import user_data_path

from ninthcell.scoring.errors import InputError

LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")
DEFAULT_PORT = 8000


def data_folder() -> Path:
    folder = Path(os.environ.get("NINTHCELL_DATA") or user_data_path("ninthcell")).resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot use {folder} as NINTHCELL_DATA: {error.strerror}.") from error
    return folder


def secret_key() -> str:
    if given := os.environ.get("NINTHCELL_SECRET_KEY"):
        return given
    path = data_folder() / "secret-key"
    if not path.exists():
        # A link appears whole or not at all, so processes that start together agree on one key.
        with NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.link(draft.name, path)
    return path.read_text()


def local_url() -> str:
    """Where `serve` last listened, so that other commands print links that work."""
    path = data_folder() / "address"
    return path.read_text() if path.exists() else f"http://127.0.0.1:{DEFAULT_PORT}"


def remember_local_url(url: str) -> None:
    (data_folder() / "address").write_text(url)


def public_url() -> str:
    """The origin that participants and researchers open."""
    url = (os.environ.get("NINTHCELL_URL") or local_url()).rstrip("/")
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path or parts.query:
        raise InputError(f"NINTHCELL_URL must look like https://study.example.org, not {url!r}.")
    return url
