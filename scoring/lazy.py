"""Modules that load on first use, so that a command imports only what it needs."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["on_first_use", "pd", "without_pandas"]


def on_first_use(package: str, module_of: Mapping[str, str]) -> Callable[[str], Any]:
    """A package's `__getattr__`."""

    def load(name: str) -> Any:
        if name not in module_of:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{module_of[name]}"), name)

    return load


class _Pandas:
    """Importing pandas takes longer than all else in `ninthcell score`, which must not need it.

    Modules on that command's path use this, and only to take or make a DataFrame.
    """

    def __getattr__(self, name: str) -> Any:
        return getattr(import_module("pandas"), name)


class _NoPandas:
    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("pandas is kept out of this process", name=name)


@contextmanager
def without_pandas() -> Iterator[None]:
    """Arrow imports pandas, if it can, only to ask whether its arguments are Series.

    It remembers a failure, so this is for a command's own process and never for a library call.
    """
    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


if TYPE_CHECKING:
    import pandas as pd
else:
    pd = _Pandas()
