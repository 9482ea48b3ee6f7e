"""Solves a puzzle from its drawings, as a check on the generator, with which it shares nothing.

It is not told which mark in one cell is which in the next. It tries every way of following the
marks through the eight cells such that each attribute depends on the row alone, the column alone
or one diagonal alone, and accepts any option that completes one of those readings.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from operator import eq

from ninthcell.assessments.puzzles.sight import Mark, Picture, see

Track = tuple[Mark, ...]
"""One element, followed from the first cell on."""

Law = tuple[int, ...]
"""For each of the nine cells, the first cell that it must match in one attribute."""

_LAWS = [
    tuple(map(classes.index, classes))
    for classes in ("AAABBBCCC", "ABCABCABC", "ABCBCACAB", "ABCCABBCA")
]
_EVERY_LAW = [_LAWS] * len(Mark._fields)


def right_options(matrix: str, options: Sequence[str]) -> list[int]:
    """The index of every option that some reading of the matrix leads to."""
    endings = completions(see(matrix))
    return [index for index, option in enumerate(options) if see(option)[0] in endings]


def completions(cells: Sequence[Picture]) -> set[Picture]:
    """Every ninth cell that can be argued for."""
    if len(cells) != 8 or len({len(cell) for cell in cells}) != 1:
        return set()
    candidates = [list(_follow((mark,), _EVERY_LAW, cells)) for mark in cells[0]]
    return {frozenset(track[8] for track in reading) for reading in _readings((), candidates)}


def _readings(
    chosen: tuple[Track, ...], candidates: list[list[Track]]
) -> Iterator[tuple[Track, ...]]:
    """Every choice of one track from each list that uses no visible mark twice."""
    if not candidates:
        yield chosen
        return
    for track in candidates[0]:
        if not any(any(map(eq, track[:8], other)) for other in chosen):
            yield from _readings((*chosen, track), candidates[1:])


def _follow(
    track: Track, laws: Sequence[Sequence[Law]], cells: Sequence[Picture]
) -> Iterator[Track]:
    """Every lawful way to go on to the ninth cell. `laws` holds those left for each attribute."""
    here = len(track)
    if here == 8:
        expected = (
            {track[law[8]][attribute] for law in left} for attribute, left in enumerate(laws)
        )
        yield from ((*track, Mark._make(values)) for values in product(*expected))
        return
    for mark in cells[here]:
        longer = (*track, mark)
        surviving = []
        for attribute, value in enumerate(mark):
            left = [law for law in laws[attribute] if longer[law[here]][attribute] == value]
            if not left:
                break
            surviving.append(left)
        else:
            yield from _follow(longer, surviving, cells)
