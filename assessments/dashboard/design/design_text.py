"""Forms and sets as lines of ids, for a text area. An id with a space or comma goes in quotes."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence

from ninthcell.scoring.errors import InputError

Ids = Sequence[str | int]


def write_sets(sets: Sequence[Ids]) -> str:
    return "\n".join(" ".join(map(_quoted, ids)) for ids in sets)


def write_forms(forms: Mapping[str, Ids]) -> str:
    return "\n".join(f"{_quoted(name)}: {write_sets([ids])}" for name, ids in forms.items())


def read_sets(text: str) -> list[list[str]]:
    return [ids for _, ids in _lines(text)]


def read_forms(text: str) -> dict[str, list[str]]:
    forms: dict[str, list[str]] = {}
    for number, (name, *ids) in _lines(text):
        if name in forms:
            raise InputError(f"Line {number}: two forms are named {name}.")
        # Without this check, a line of bare ids would lose its first to the name.
        if not (
            ids and re.match(r"""\s*("[^"]*"|'.*'|[^\s,;:]+)\s*:""", text.split("\n")[number - 1])
        ):
            raise InputError(
                f"Line {number} needs a one-word name, a colon and ids, as in A: 12 40 7"
            )
        forms[name] = ids
    return forms


def _quoted(label: str | int) -> str:
    text = str(label)
    return f"'{text}'" if re.fullmatch(r"[^']*[,:][^']*", text) else shlex.quote(text)


def _lines(text: str) -> Iterator[tuple[int, list[str]]]:
    if not text.strip():
        raise InputError("List the puzzles of this design, or choose a ready-made one.")
    for number, line in enumerate(text.split("\n"), 1):
        words = shlex.shlex(line, posix=True)
        words.whitespace, words.whitespace_split, words.commenters = " \t,;:", True, ""
        try:
            if ids := list(words):
                yield number, ids
        except ValueError as error:
            raise InputError(f"Line {number} has a quotation mark that is never closed.") from error
