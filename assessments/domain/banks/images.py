"""Checking imported images. A file's content decides its type, never its name."""

from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from io import BytesIO
from typing import TypeVar

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from PIL import ImageOps

from ninthcell.assessments.domain.bank_store import Image
from ninthcell.assessments.domain.banks.files import SourceFile
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.progress import Progress

MISSING_SHOWN = 50
MAX_MEGAPIXELS = 40
# Three times the width at which a matrix is shown. Images travel with every trial.
MAX_SIDE = 1080

# None of these can hold a script, as SVG can.
_WEB_FORMATS = ("PNG", "JPEG", "WEBP", "AVIF")
_FORMATS = (*_WEB_FORMATS, "GIF", "BMP", "TIFF")
# A title or an original file name in these could tell a participant the answer.
_WORDS = frozenset({"exif", "xmp", "comment", "photoshop"})
_THREADS = 4

_Given = TypeVar("_Given")
_Made = TypeVar("_Made")


def read_images(files: Collection[SourceFile], progress: Progress) -> dict[SourceFile, Image]:
    """Decode each in full. Files that browsers can show as they are keep their bytes."""
    by_content: dict[bytes, Image] = {}

    def read(file: SourceFile) -> Image:
        # The same option often serves several items, under several names.
        data = file.read()
        digest = sha256(data).digest()
        if digest not in by_content:
            by_content[digest] = _checked(file, data)
        return by_content[digest]

    return dict(zip(files, in_threads(read, files, "Checking images", progress), strict=True))


def in_threads(
    work: Callable[[_Given], _Made], given: Collection[_Given], stage: str, progress: Progress
) -> list[_Made]:
    """Pillow lets other threads run while it decodes."""
    results: list[_Made] = []
    pool = ThreadPoolExecutor(_THREADS)
    try:
        for result in pool.map(work, given):
            results.append(result)
            progress(stage, len(results), len(given))
    finally:
        pool.shutdown(cancel_futures=True)
    return results


def in_one_format(options: Sequence[Image]) -> tuple[Image, ...]:
    """An option saved in another format than the rest would stand out in the page's source."""
    if len({option.media_type for option in options}) == 1:
        return tuple(options)
    return tuple(_as_png(PIL.Image.open(BytesIO(option.data))) for option in options)


def pixels(image: Image, side: int, resample: PIL.Image.Resampling) -> NDArray[np.int16]:
    """The picture on white as a small square, with one row of R, G, B for each pixel."""
    picture = PIL.Image.open(BytesIO(image.data)).convert("RGBA").resize((side, side), resample)
    on_white = PIL.Image.alpha_composite(PIL.Image.new("RGBA", picture.size, "white"), picture)
    return np.asarray(on_white, dtype=np.int16).reshape(-1, 4)[:, :3]


def _checked(file: SourceFile, data: bytes) -> Image:
    too_large = InputError(f"{file} is larger than the limit of {MAX_MEGAPIXELS} megapixels.")
    try:
        picture = PIL.Image.open(BytesIO(data), formats=_FORMATS)
        if picture.width * picture.height > MAX_MEGAPIXELS * 1e6:
            raise too_large
        picture.load()
        # Pillow calls a camera's JPEG with a preview inside an animated MPO.
        if getattr(picture, "is_animated", False) and picture.format != "MPO":
            raise InputError(f"{file} has several frames. Save one still image.")
        has_words = not _WORDS.isdisjoint(picture.info) or bool(getattr(picture, "text", None))
        if picture.format in _WEB_FORMATS and not has_words and max(picture.size) <= MAX_SIDE:
            return Image(PIL.Image.MIME[picture.format], data)
        return _as_png(picture)
    except InputError:
        raise
    except (PIL.Image.DecompressionBombError, PIL.Image.DecompressionBombWarning) as error:
        raise too_large from error
    except PIL.UnidentifiedImageError as error:
        raise InputError(
            f"{file} is not a PNG, JPEG, WebP, AVIF, GIF, BMP or TIFF image. "
            "SVG is refused because it can hold scripts: save it as PNG."
        ) from error
    except (OSError, SyntaxError, ValueError, RuntimeError, EOFError) as error:
        raise InputError(f"{file} is damaged: {error}") from error


def _as_png(picture: PIL.Image.Image) -> Image:
    upright = ImageOps.exif_transpose(picture)
    if upright.mode.startswith("I;16"):
        # convert() would clip a 16-bit scan to white rather than scale it.
        upright = PIL.Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
    plain = upright.convert("RGBA" if upright.has_transparency_data else "RGB")
    plain.thumbnail((MAX_SIDE, MAX_SIDE), PIL.Image.Resampling.LANCZOS)
    profile = picture.info.get("icc_profile") if picture.mode.startswith("RGB") else None
    saved = BytesIO()
    plain.save(saved, "PNG", icc_profile=profile)
    return Image("image/png", saved.getvalue())
