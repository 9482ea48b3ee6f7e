"""Names of banks and studies, which appear in addresses and file names."""

import re

from ninthcell.scoring.errors import InputError


def check_name(name: str, of: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,49}", name):
        raise InputError(
            f"{name!r} cannot name a {of}. Use up to 50 letters, digits, hyphens and underscores."
        )
