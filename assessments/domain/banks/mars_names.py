"""Finding the MaRs-IB's images by name, under every naming in use."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ninthcell.assessments.domain.banks.files import SourceFile

_ENDING = r"\.(?:png|jpe?g|webp|avif)"
# `tf1_` to `tf3_` name the test forms. Each form has one shape set of a template, with both kinds
# of distractor, so the prefix adds nothing to the rest of the name.
_TEST_IMAGE = re.compile(
    r"(?:[a-z][a-z0-9]*_)?(?P<template>[0-9]{1,4})_(?:m|t(?P<option>[1-4]))_ss(?P<set>[0-9])"
    rf"(?(option)_(?P<distractor>md|pd)){_ENDING}"
)
# `p1_M1` and `p1_T1`, beside the `pt` files, illustrate the instructions and are no item.
_PRACTICE_IMAGES = {
    "pt{n}_M1": re.compile(rf"(?:.*/)?pt(?P<n>[0-9]{{1,2}})_(?:m1|t(?P<option>[1-4])){_ENDING}"),
    "training/{n}_M": re.compile(
        rf"(?:.*/)?training/(?P<n>[0-9]{{1,2}})_(?:m|t(?P<option>[1-4])){_ENDING}"
    ),
}


class Clone(NamedTuple):
    template: int
    distractor: str
    shape_set: int

    def __str__(self) -> str:
        return f"{self.template}/{self.distractor}/{self.shape_set}"

    @property
    def images(self) -> list[str]:
        """The matrix, the answer, then the distractors."""
        template, distractor, shape_set = self
        options = (f"{template}_T{n}_ss{shape_set}_{distractor}" for n in range(1, 5))
        return [f"{template}_M_ss{shape_set}", *options]


@dataclass
class Found:
    files: defaultdict[str, list[SourceFile]] = field(default_factory=lambda: defaultdict(list))
    """The files for each image, by its name without prefix or ending."""
    clones: set[Clone] = field(default_factory=set)
    """Those with at least one option among the files."""
    matrices: set[tuple[int, int]] = field(default_factory=set)
    practice: dict[int, list[str]] = field(default_factory=dict)


def find_images(files: list[SourceFile]) -> Found:
    found = Found()
    for file in files:
        if match := _TEST_IMAGE.fullmatch(file.path.name.lower()):
            clone = Clone(int(match["template"]), match["distractor"] or "", int(match["set"]))
            found.files[clone.images[int(match["option"] or 0)]].append(file)
            if match["option"]:
                found.clones.add(clone)
            else:
                found.matrices.add((clone.template, clone.shape_set))
    # Both namings hold the same puzzles under other numbers. The calibration study's comes first.
    for naming, pattern in _PRACTICE_IMAGES.items():
        if not found.practice:
            _find_practice(files, naming, pattern, found)
    return found


def _find_practice(
    files: Iterable[SourceFile], naming: str, pattern: re.Pattern[str], found: Found
) -> None:
    for file in files:
        # A file that was named by itself shows its folder only on disk.
        path = file.origin.as_posix() if file.unpacked is None else str(file)
        if match := pattern.fullmatch(path.lower()):
            matrix = naming.format(n=int(match["n"]))
            images = [matrix, *(f"{matrix.rpartition('_')[0]}_T{n}" for n in range(1, 5))]
            found.practice[int(match["n"])] = images
            found.files[images[int(match["option"] or 0)]].append(file)
