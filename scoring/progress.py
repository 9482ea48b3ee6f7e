"""How long computations report progress, whether to a terminal or to a dashboard."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with (stage, done, total). An exception raised by the callback cancels the work."""


def silent(stage: str, done: int, total: int) -> None:
    """The default callback, which reports nothing."""
