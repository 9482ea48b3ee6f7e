"""The participant's page. It is the same for everyone, and needs no further file."""

import gzip
import re
from base64 import b64encode
from dataclasses import dataclass
from functools import cache, lru_cache
from hashlib import sha256
from io import BytesIO

from django.conf import settings
from django.template.loader import render_to_string
from PIL import Image

from ninthcell.assessments.domain.recruiters import link_parameters
from ninthcell.assessments.domain.sittings.live import LiveWave
from ninthcell.assessments.models import Stimulus

_SCRIPTS = ("page", "memory", "network", "device", "trial", "questions", "sitting")
# Formats that some browsers still in use cannot show.
_NEWER_FORMATS = {"image/avif": "AVIF", "image/webp": "WEBP"}

Headers = list[tuple[bytes, bytes]]


@dataclass(frozen=True)
class Page:
    html: bytes
    compressed: bytes
    headers: Headers


@lru_cache(maxsize=64)
def page_of(wave: LiveWave) -> Page:
    script, style = _assets()
    device, names = wave.spec.device, link_parameters(wave.spec.recruitment)
    config = {
        "texts": wave.texts,
        "parameters": [
            n.lower() for n in (names.person, names.submission, names.study, "pass") if n
        ],
        "minWidth": device.min_width,
        "minHeight": device.min_height,
        "allowPhones": device.allow_phones,
        "probes": _probes(wave),
    }
    context = {"spec": wave.spec, "config": config, "script": script, "style": style}
    html = render_to_string("participant/page.html", context).encode()
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; "
        "img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    )
    headers = {
        "content-type": "text/html; charset=utf-8",
        "content-security-policy": policy,
        # Isolation gives the page its browser's finest clock.
        "cross-origin-opener-policy": "same-origin",
        "cross-origin-embedder-policy": "require-corp",
        "referrer-policy": "no-referrer",
        "vary": "accept-encoding",
    }
    return Page(html, gzip.compress(html), [(k.encode(), v.encode()) for k, v in headers.items()])


@cache
def _assets() -> tuple[str, str]:
    """The modules joined into one, which needs no imports, and the style sheet."""
    folder = settings.PACKAGE / "static" / "participant"
    modules = "".join((folder / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    script = re.sub(r"^import .*\n", "", modules, flags=re.MULTILINE)
    return script, (folder / "participant.css").read_text("utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


def _probes(wave: LiveWave) -> list[str]:
    """A one-pixel image in each newer format that the study uses, for the device check."""
    items = [item for test in wave.tests for item in (*test.items.values(), *test.practice)]
    stimuli = Stimulus.objects.filter(pk__in=list({item.matrix for item in items})[:5000])
    probes = []
    for media_type in _NEWER_FORMATS.keys() & set(stimuli.values_list("media_type", flat=True)):
        pixel = BytesIO()
        Image.new("RGB", (1, 1)).save(pixel, _NEWER_FORMATS[media_type])
        probes.append(Stimulus(media_type=media_type, data=pixel.getvalue()).data_uri)
    return probes
