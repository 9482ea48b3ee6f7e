import pytest

from benchmarks.puzzles import generate


@pytest.fixture(scope="session")
def puzzles():
    return generate(seed=20, count=10_002)
