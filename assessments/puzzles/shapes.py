"""The shapes and colours. Every shape fits a circle of radius 100 about the origin."""

from typing import NamedTuple

Triple = tuple[str, str, str]

# From Okabe and Ito's palette: the triples that stay furthest apart with any one cone missing.
PALETTES: tuple[Triple, ...] = (
    ("#000000", "#e69f00", "#56b4e9"),
    ("#000000", "#d55e00", "#56b4e9"),
    ("#000000", "#e69f00", "#0072b2"),
)

_DISC = "M-84 0a84 84 0 1 0 168 0a84 84 0 1 0-168 0z"
_SQUARE = "M-70-70h140v140h-140z"
_TRIANGLE = "M0-96 84 54H-84z"
_DIAMOND = "M0-100 72 0 0 100-72 0z"
_STAR = "M0-100 26-36 95-31 42 14 59 81 0 44-59 81-42 14-95-31-26-36z"
_DOME = "M-88 44a88 100 0 0 1 176 0z"
_HEART = "M0 90C-130 0-76-116 0-48 76-116 130 0 0 90z"
_HOURGLASS = "M-68-72H68L18 0 68 72H-68L-18 0z"
_CROSS = "M-30-90h60v60h60v60H30v60h-60V30h-60v-60h60z"


def _solid(outline: str) -> str:
    return f'd="{outline}" fill="currentColor"'


def _line(path: str, width: int = 30) -> str:
    return f'd="{path}" stroke="currentColor" stroke-width="{width}"'


def _hollow(outline: str) -> str:
    return _line(outline, 25) + ' transform="scale(.88)"'


def _pips(*places: str) -> str:
    return _line("".join(f"M{place}h0" for place in places), 58)


class ShapeSet(NamedTuple):
    """Four kinds of three shapes, as attributes of an SVG path. Moving elements differ in kind."""

    solid: Triple
    hollow: Triple
    lines: Triple
    pips: Triple


SHAPE_SETS = (
    ShapeSet(
        (_solid(_DISC), _solid(_SQUARE), _solid(_TRIANGLE)),
        (_hollow(_DIAMOND), _hollow(_HEART), _hollow(_DOME)),
        (_line("M-80 0H80M0-80V80"), _line("M-60-60 60 60"), _line("M-60-56H60L-60 56H60")),
        (
            _pips("-46 0", "46 0"),
            _pips("0-56", "-52 38", "52 38"),
            _pips("-46-46", "46-46", "-46 46", "46 46"),
        ),
    ),
    ShapeSet(
        (_solid(_STAR), _solid(_DIAMOND), _solid(_DOME)),
        (_hollow(_DISC), _hollow(_SQUARE), _hollow(_TRIANGLE)),
        (
            _line("M-58-58 58 58M58-58-58 58"),
            _line("M-80 0H80"),
            _line("M-56-60V6a56 56 0 0 0 112 0V-60"),
        ),
        (
            _pips("0-46", "0 46"),
            _pips("0 56", "-52-38", "52-38"),
            _pips("0-66", "66 0", "0 66", "-66 0"),
        ),
    ),
    ShapeSet(
        (_solid(_HEART), _solid(_CROSS), _solid(_HOURGLASS)),
        (_hollow(_STAR), _hollow(_DISC), _hollow(_DIAMOND)),
        (_line("M-60-56H60M0-56V76"), _line("M-68-44 0 60 68-44"), _line("M-68-38H68M-68 38H68")),
        (
            _pips("-46 0", "46 0"),
            _pips("-50-50", "0 0", "50 50"),
            _pips("-46-46", "46-46", "-46 46", "46 46"),
        ),
    ),
)
