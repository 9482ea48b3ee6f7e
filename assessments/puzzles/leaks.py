"""How often the answer can be picked from the options alone, without a look at the matrix."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import permutations
from zlib import compress

from ninthcell.assessments.puzzles.sight import Picture, see


def hit_rates(items: Iterable[tuple[Sequence[str], int]]) -> dict[str, float]:
    """For (options, key) pairs, the share that each shortcut gets right. Ties are guessed."""
    hits: dict[str, float] = {}
    count = 0
    for options, key in items:
        count += 1
        for shortcut, appeal in _appeal(options).items():
            favourites = [n for n, value in enumerate(appeal) if value == max(appeal)]
            hits[shortcut] = hits.get(shortcut, 0.0) + (key in favourites) / len(favourites)
    return {shortcut: total / count for shortcut, total in hits.items()}


def differences(one: Picture, other: Picture) -> int:
    """How many attributes differ, with the marks paired so that the fewest do."""
    return min(
        sum(a != b for pair in zip(one, order, strict=True) for a, b in zip(*pair, strict=True))
        for order in permutations(other)
    )


def _appeal(options: Sequence[str]) -> dict[str, Sequence[float]]:
    pictures = [see(option)[0] for option in options]
    apart = [sum(differences(one, other) for other in pictures) for one in pictures]
    tally = Counter(mark for picture in pictures for mark in picture)
    return {
        "most typical": [-distance for distance in apart],
        "odd one out": apart,
        "most shared elements": [sum(tally[mark] for mark in picture) for picture in pictures],
        "most colours": [len({mark.colour for mark in picture}) for picture in pictures],
        "largest": [sum(mark.size for mark in picture) for picture in pictures],
        "most central": [
            -sum(abs(mark.x - 60) + abs(mark.y - 60) for mark in picture) for picture in pictures
        ],
        "first": [-n for n in range(len(options))],
        "longest markup": [len(option) for option in options],
        "longest markup, compressed": [len(compress(option.encode())) for option in options],
    }
