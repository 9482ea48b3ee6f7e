"""The one exception that users are meant to see, and help with its messages."""

from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the cause and is shown as it is, without a traceback."""


def listing(names: Iterable[object], most: int = 8) -> str:
    """The first few names, for a message."""
    shown = [shorten(str(name)) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def shorten(text: str) -> str:
    return text if len(text) <= 60 else f"{text[:57]}…"
