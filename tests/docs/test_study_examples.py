"""The examples that use a data folder, run by a shell on a new installation."""

import io
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.banks.making import STATS, archive, folder, mars_files, picture, practice_files
from tests.docs.manual import blocks, commands
from tests.servers import Server, fresh_environment


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("manual")


@pytest.fixture(scope="module")
def environment(home):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return fresh_environment(home / "installation", PATH=path)


@pytest.fixture(scope="module")
def shell(home, environment):
    def run(command):
        done = subprocess.run(
            command, shell=True, cwd=home, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{command}\n{done.stderr}"
        return done.stdout

    return run


@pytest.fixture(scope="module")
def rehearsal(shell, environment):
    with Server(environment):
        return shell(*commands("sittings"))


def test_sittings(rehearsal):
    assert "of 200 finished" in rehearsal


def test_exports(shell, home, rehearsal):
    export, *scorings = commands("exports")
    shell(export.replace("NAME", "demo").replace("DIR", "export").replace("[", "").replace("]", ""))
    exported = pd.read_csv(*home.glob("export/data/*scores_data.csv"), index_col="participant")
    expected = exported["theta"].dropna()
    assert scorings
    for command in scorings:
        scored = pd.read_csv(io.StringIO(shell(f"cd export && {command}")), index_col="participant")
        assert scored["theta"][expected.index].tolist() == pytest.approx(
            expected.tolist(), abs=1e-5
        )


def test_backup(shell, rehearsal):
    backup, restore = (line for line in commands("backup") if "postgres://" not in line)
    assert shell(backup).partition(": ")[2] == shell(restore).rpartition(": ")[2] != ""


def test_banks(shell, home, rehearsal):
    (table,) = blocks("banks", "csv")
    images = {cell: picture(cell) for cell in table.split(",") if cell.endswith(".png")}
    folder(home, {"items.csv": table, "stats.csv": STATS, **images})
    archive(home / "is3.tar.gz", mars_files())
    archive(home / "practice.tar.gz", practice_files())
    names = [shell(command).split()[0] for command in commands("banks")]
    assert names == ["pilot", "mars-ib", "lab"]
