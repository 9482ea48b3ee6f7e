"""The MaRs-IB as a bank. In its files T1 is always the answer."""

import numpy as np
import pandas as pd
from PIL.Image import Resampling

from ninthcell.assessments.domain.bank_store import (
    PARAMETER_COLUMNS,
    BankDraft,
    Features,
    Image,
    ItemDraft,
)
from ninthcell.assessments.domain.banks import mars_colours, mars_sources
from ninthcell.assessments.domain.banks.files import SourceFile
from ninthcell.assessments.domain.banks.images import (
    MISSING_SHOWN,
    in_one_format,
    pixels,
    read_images,
)
from ninthcell.assessments.domain.banks.mars_names import Clone, Found
from ninthcell.assessments.models import Bank
from ninthcell.scoring import tables
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.parameters import read_parameters
from ninthcell.scoring.progress import Progress
from ninthcell.scoring.tables import listing

# Of copies of one image the likeliest to be lossless is kept.
_PREFERENCE = ("image/png", "image/jpeg", "image/webp", "image/avif")
# The most that compression changes a channel of a 32 × 32 thumbnail.
_COMPRESSION_NOISE = 40


def read_mars(
    found: Found, table: pd.DataFrame | None, scaling: float, progress: Progress
) -> BankDraft:
    parameters = None if table is None else read_parameters(table, scaling=scaling)
    calibrated = {} if table is None or parameters is None else _calibrated(table, parameters)
    clones = sorted(found.clones | calibrated.keys())
    if mars_colours.published_archives(copies[0] for copies in found.files.values()):
        # Nobody can mend that archive, and only its calibrated clones are known to be whole.
        clones = [c for c in clones if c in calibrated or found.files.keys() >= set(c.images)]
    else:
        _refuse_lone_matrices(found, clones)
    _refuse_missing(found, clones)
    images = read_images([file for copies in found.files.values() for file in copies], progress)
    chosen = {name: _best_copy(copies, images) for name, copies in found.files.items()}

    def item(item_id: str, family: str, names: list[str], features: Features) -> ItemDraft:
        matrix, *options = (images[chosen[name]] for name in names)
        if options[0] in options[1:]:
            raise InputError(f"{chosen[names[1]]} and another option are the same image.")
        practice = not features
        return ItemDraft(item_id, family, matrix, in_one_format(options), 0, features, practice)

    items = [
        item(f"practice-{n}", f"practice-{n}", names, {})
        for n, names in sorted(found.practice.items())
    ]
    for clone in clones:
        item_id, counts = calibrated.get(clone, (str(clone), {}))
        items.append(item(item_id, str(clone.template), clone.images, clone._asdict() | counts))
    matrices = (chosen[clone.images[0]] for clone in clones)
    colour_set, caveat = mars_colours.identify({file: images[file] for file in matrices}, progress)
    return BankDraft(
        kind=Bank.Kind.MARS,
        licence=mars_sources.LICENCE,
        credit=mars_sources.CREDIT,
        colour_set=colour_set,
        caveat=caveat,
        items=items,
        parameters=None
        if parameters is None
        else parameters.filter(["item_id", *PARAMETER_COLUMNS]),
        parameter_source="" if table is None else tables.source_name(table),
    )


def _calibrated(table: pd.DataFrame, parameters: pd.DataFrame) -> dict[Clone, tuple[str, Features]]:
    """The id, and the counts of elements and rules, of each clone in a table like stats.csv."""
    strategy = tables.require_column(table, "distractor")
    distractors = table[strategy].str.lower()
    tables.refuse_rows(table, ~distractors.isin(["md", "pd"]).to_numpy(), strategy, "not md or pd.")
    templates = _whole_numbers(table, "template", "item", "family")
    clones = map(Clone, templates, distractors, _whole_numbers(table, "shape_set"))
    counts = {
        name: _whole_numbers(table, name)
        for name in ("n_elements", "n_rules")
        if tables.find_column(table, name)
    }
    calibrated: dict[Clone, tuple[str, Features]] = {}
    for n, (clone, item_id) in enumerate(zip(clones, parameters["item_id"], strict=True)):
        if clone in calibrated:
            raise tables.row_error(table, n, f"the clone {clone} is in an earlier row too.")
        calibrated[clone] = item_id, {name: values[n] for name, values in counts.items()}
    return calibrated


def _whole_numbers(table: pd.DataFrame, *names: str) -> list[int]:
    column = tables.require_column(table, *names)
    values = tables.numbers(table, column)
    tables.refuse_rows(table, values % 1 != 0, column, "which is not a whole number.")
    return [int(value) for value in values]


def _refuse_lone_matrices(found: Found, clones: list[Clone]) -> None:
    if unused := found.matrices - {(clone.template, clone.shape_set) for clone in clones}:
        names = (f"{template}_T1–4_ss{shape_set}" for template, shape_set in sorted(unused))
        raise InputError(
            f"Options are missing, so nothing was imported: {listing(names, MISSING_SHOWN)}."
        )


def _refuse_missing(found: Found, clones: list[Clone]) -> None:
    needed = [clone.images for clone in clones] + list(found.practice.values())
    names = dict.fromkeys(name for names in needed for name in names)
    if missing := [name for name in names if name not in found.files]:
        count = "1 image is" if len(missing) == 1 else f"{len(missing):,} images are"
        raise InputError(
            f"{count} missing, so nothing was imported: {listing(missing, MISSING_SHOWN)}."
        )


def _best_copy(copies: list[SourceFile], images: dict[SourceFile, Image]) -> SourceFile:
    best = min(copies, key=lambda file: _PREFERENCE.index(images[file].media_type))
    for other in copies:
        if images[other] != images[best]:
            one, two = (pixels(images[file], 32, Resampling.BOX) for file in (best, other))
            if np.abs(one - two).max() > _COMPRESSION_NOISE:
                raise InputError(
                    f"{best} and {other} are different pictures with one name, perhaps from two "
                    "colour sets. Import one set at a time."
                )
    return best
