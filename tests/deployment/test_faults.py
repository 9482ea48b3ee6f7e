"""The short version of benchmarks/faults.py."""

import tempfile
from pathlib import Path

import pytest

from tests.installations import Embedded, Scaled
from tests.ordeal import endure, small_disk


@pytest.fixture
def disk():
    # Not under pytest's folder, which PostgreSQL's user could not enter.
    with tempfile.TemporaryDirectory() as folder, small_disk(Path(folder)):
        yield Path(folder)


def test_fault_01_nothing_is_lost_on_sqlite(disk, tmp_path):
    with Embedded(disk) as installation:
        crowd = endure(installation, ["web", "workers", "disk", "web"], tmp_path)
    assert crowd.retries > 0


def test_fault_01_nothing_is_lost_on_postgresql_and_redis(disk, tmp_path):
    faults = ["web", "scores", "redis", "postgres", "flush", "disk"]
    with Scaled(disk) as installation:
        crowd = endure(installation, faults, tmp_path)
    assert crowd.retries > 0
