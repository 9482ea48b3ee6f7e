"""A study as a TOML file, which people write by hand."""

import re
import tomllib
from collections.abc import Collection
from datetime import datetime
from difflib import get_close_matches
from functools import cache
from io import BytesIO, TextIOWrapper
from typing import Any

import msgspec
from msgspec import inspect

from ninthcell.assessments.domain.spec import StudySpec, from_data, to_data
from ninthcell.scoring.errors import InputError

MAX_FILE_BYTES = 2**20
_SYNTAX = 'TOML needs "straight quotes" around text, true and false in lower case, and 0.5 for 0,5.'
_PATTERNS = {
    "name": "a letter, then up to 39 letters, digits and underscores",
    "currency": "three letters, such as USD",
    "language": "a language's code, such as en or pt-BR",
}


def to_toml(spec: StudySpec) -> str:
    """Every value is written, defaults too, so that the file still means the same next year."""
    return msgspec.toml.encode(_without_nulls(to_data(spec))).decode()


def from_toml(content: bytes, file_name: str) -> StudySpec:
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{file_name} is over 1 MB, too large to be a study file.")
    try:
        text = TextIOWrapper(BytesIO(content), "utf-8-sig").read()
        return from_data(_tidied(tomllib.loads(text), _study_type(), ""))
    except UnicodeDecodeError as error:
        raise InputError(f"{file_name} is not UTF-8. Save it again as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{file_name}: {error}{_line_of(error, text)}. {_SYNTAX}") from error
    except RecursionError as error:
        raise InputError(f"{file_name} has lists nested too deeply to be a study file.") from error
    except InputError as error:
        raise InputError(f"{file_name}: {error}") from error
    except ValueError as error:
        raise InputError(f"{file_name} is not a study file: {error}") from error


@cache
def _study_type() -> inspect.Type:
    return inspect.type_info(StudySpec)


def _line_of(error: tomllib.TOMLDecodeError, text: str) -> str:
    line = re.search(r"at line (\d+)", str(error))
    return ": " + text.split("\n")[int(line[1]) - 1].strip()[:80] if line else ""


def _tidied(value: Any, kind: inspect.Type, path: str) -> Any:
    """Names in any letter case, and a plainer word than the validator's on the usual slips."""
    match kind, value:
        case inspect.StrType(pattern=str(pattern)), str():
            return _patterned(value, pattern, path)
        case inspect.UnionType(types=[inspect.StructType(), *_] as tables), dict():
            return _tidied(value, _table_named(value, tables, path), path)
        case inspect.StructType(), dict():
            return _tidied_table(value, kind, path)
        case inspect.ListType(item_type=item), list():
            return [_tidied(entry, item, f"{path}[{n}]") for n, entry in enumerate(value)]
        case inspect.LiteralType(values=choices), _:
            return _one_of(value, [str(choice) for choice in choices], f"`{path}`")
        case inspect.StrType(), int() if not isinstance(value, bool):
            return str(value)
        case inspect.IntType(), str() if value.isdecimal():
            return int(value)
        case inspect.DecimalType(), str() if not re.fullmatch(r"\d*\.?\d+", value):
            raise InputError(f"`{path}` is {value[:50]!r}, and must be an amount such as 0.75.")
        case inspect.UnionType(types=[inspect.StrType() as text, inspect.NoneType()]), _:
            return _tidied(value, text, path)
        case inspect.UnionType(types=[inspect.DateTimeType(), *_]), _:
            _check_moment(value, path)
    return value


def _tidied_table(table: dict[str, Any], kind: inspect.StructType, path: str) -> dict[str, Any]:
    types = {field.encode_name: field.type for field in kind.fields}
    if kind.tag_field:
        types[kind.tag_field] = inspect.LiteralType((str(kind.tag),))
    tidied = {}
    for key, value in table.items():
        name = _one_of(key, types, f"a key of `{path}`" if path else "a top-level key")
        inner = f"{path}.{name}".lstrip(".")
        if name in tidied:
            raise InputError(f"`{inner}` is given twice.")
        tidied[name] = _tidied(value, types[name], inner)
    return tidied


def _table_named(table: dict[str, Any], kinds: Collection[Any], path: str) -> inspect.Type:
    tagged: dict[str, inspect.Type] = {kind.tag: kind for kind in kinds}
    given = next((value for key, value in table.items() if key.casefold() == "type"), None)
    if given is None:
        raise InputError(f"`{path}` needs a `type`: {', '.join(tagged)}.")
    return tagged[_one_of(given, tagged, f"`{path}.type`")]


def _one_of(given: object, names: Collection[str], what: str) -> str:
    folded = str(given).strip().casefold()
    if folded in names:
        return folded
    close = get_close_matches(folded[:50], names, 1)
    advice = f"Did you mean `{close[0]}`?" if close else f"Use one of: {', '.join(names)}."
    raise InputError(f"{str(given)[:50]!r} cannot be {what}. {advice}")


def _patterned(text: str, pattern: str, path: str) -> str:
    for spelling in (text, text.upper()):
        if re.search(pattern, spelling):
            return spelling
    wanted = _PATTERNS.get(path.rpartition(".")[2], "up to 40 letters, digits, - and _")
    raise InputError(f"`{path}` is {text[:50]!r}, and must be {wanted}.")


def _check_moment(value: object, path: str) -> None:
    """Without an offset, a wave could open hours from when it was meant to."""
    try:
        moment = value if isinstance(value, datetime) else msgspec.convert(value, datetime)
    except msgspec.ValidationError:
        moment = None
    if moment is None or moment.tzinfo is None:
        raise InputError(
            f"`{path}` is {value}, and needs a date, a time and its offset from UTC, "
            "as in 2030-03-01T09:00:00+01:00."
        )


def _without_nulls(value: Any) -> Any:
    """TOML has no null."""
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value
