"""Settings given from Python or the command line, held to the bounds that they declare."""

from typing import TypeVar

import msgspec

from ninthcell.scoring.errors import InputError

Settings = TypeVar("Settings", bound=msgspec.Struct)


def checked(kind: type[Settings], fields: object) -> Settings:
    """Settings from a struct or a dictionary. msgspec applies bounds only when it converts."""
    try:
        return msgspec.convert(msgspec.to_builtins(fields, enc_hook=_plain), kind)
    except msgspec.ValidationError as error:
        cause, _, field = str(error).partition(" - at `$.")
        raise InputError(f"`{field}: {cause}." if field else f"{cause}.") from error


def _plain(value: object) -> object:
    """NumPy's and pandas' numbers and sequences as Python's."""
    if hasattr(value, "tolist"):
        return value.tolist()
    raise InputError(f"A {type(value).__name__} cannot be used as a setting.")
