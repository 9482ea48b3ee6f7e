"""What differs between two versions of a spec, and which differences an opened study allows."""

from collections.abc import Iterator
from typing import Any

# What may still change once a study has opened. The rest is what participants saw.
_UNFROZEN = ("contact", "abandon_minutes", "exclusions", "waves", "recruitment")
_FROZEN_WITHIN = ("recruitment.source", "recruitment.id_parameter")


def differences(old: Any, new: Any, path: str = "") -> Iterator[tuple[str, Any, Any]]:
    if isinstance(old, list) and isinstance(new, list):
        old, new = dict(enumerate(old, 1)), dict(enumerate(new, 1))
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            yield from differences(old.get(key), new.get(key), f"{path}.{key}".lstrip("."))
    elif old != new:
        yield path, old, new


def describe(path: str, old: Any, new: Any) -> str:
    if isinstance(old, dict):
        return f"{path} removed"
    if isinstance(new, dict):
        return f"{path} added ({', '.join(f'{k}: {v}' for k, v in new.items() if v)})"
    old, new = ("none" if value in (None, "") else value for value in (old, new))
    return f"{path}: {old} → {new}"


def affects_verdicts(path: str) -> bool:
    return path.startswith("exclusions.") or (path.count(".") == 2 and path.endswith(".screened"))


def is_frozen(path: str) -> bool:
    """Whether opening fixes a value, named as in `blocks.1.limit_ms`."""
    unfrozen = path.split(".")[0] in _UNFROZEN or affects_verdicts(path)
    return path in _FROZEN_WITHIN or not unfrozen
