"""The published data, which is not part of this repository."""

from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[1]
SHARED_DATA = REPOSITORY.parent / "shared" / "data"


def shared(name):
    """The path of a published data file. Skips the test where the data is absent."""
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the published data in ../shared/data")
    return SHARED_DATA / name
