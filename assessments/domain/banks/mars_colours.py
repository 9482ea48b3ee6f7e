"""Whether images are the MaRs-IB's set 3, the colouring that was calibrated.

File and folder names prove nothing. What counts is that a matrix came from the published archive,
by its checksum, or is drawn in Okabe and Ito's palette: set 3 is the only colour-blind-safe set.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from PIL.Image import Resampling

from ninthcell.assessments.domain.bank_store import Image
from ninthcell.assessments.domain.banks import mars_sources
from ninthcell.assessments.domain.banks.files import SourceFile
from ninthcell.assessments.domain.banks.images import in_threads, pixels
from ninthcell.scoring.progress import Progress

_OKABE_ITO = np.frombuffer(
    bytes.fromhex("000000 e69f00 56b4e9 009e73 f0e442 0072b2 d55e00 cc79a7"), np.uint8
).reshape(-1, 3)
# Lossy formats move a colour by less than this, and the original colours are all further off.
_TOLERANCE = 16
# The rest may be soft edges.
_SHARE_OF_INK = 0.3
_PAPER = 200


def identify(matrices: Mapping[SourceFile, Image], progress: Progress) -> tuple[str, str]:
    """The colour set to record, and the caveat for researchers, which is empty for set 3."""
    published = published_archives(matrices)
    unverified = [image for file, image in matrices.items() if file.origin not in published]
    if not unverified:
        return "set 3 (published archive)", ""
    others = in_threads(_in_safe_palette, unverified, "Checking colours", progress).count(False)
    if not others:
        return "set 3 (recognised by its colours)", ""
    everywhere = others == len(matrices)
    which = "These images are" if everywhere else f"{others} of {len(matrices)} matrices are"
    return "not set 3" if everywhere else "mixed", (
        f"{which} not in the colours of the MaRs-IB's colour-blind-safe set 3, on which its "
        "parameters were calibrated. Scores may not be comparable with published ones, and "
        "colour-blind participants may be at a disadvantage."
    )


def published_archives(files: Iterable[SourceFile]) -> set[Path]:
    archives = {file.origin for file in files if file.unpacked is not None}
    return set(filter(mars_sources.SET_3.matches, archives))


def _in_safe_palette(image: Image) -> bool:
    sample = pixels(image, 128, Resampling.NEAREST)
    channels = np.ascontiguousarray(sample.T)
    ink = channels.compress(channels.min(axis=0) < _PAPER, axis=1)
    nearest = np.abs(ink - _OKABE_ITO[:, :, None]).max(axis=1).min(axis=0)
    return bool((nearest <= _TOLERANCE).sum() > _SHARE_OF_INK * len(nearest))
