"""The examples of docs/exports.md and docs/backup.md that need R, PostgreSQL or a pipe."""

import io
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from ninthcell.assessments.domain.backups.archive import contents
from ninthcell.assessments.domain.backups.saving import save_backup
from tests.docs.manual import blocks, commands
from tests.results.samples import mixed_study, table
from tests.servers import database_environment, fresh_environment


@pytest.fixture
def shell(tmp_path):
    def run(command, environment):
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        options = {"cwd": tmp_path, "env": environment | {"PATH": path}, "capture_output": True}
        done = subprocess.run(command, shell=True, **options)
        assert done.returncode == 0, f"{command}\n{done.stderr.decode()}"
        return done.stdout

    return run


def test_r_scores_an_export_that_came_through_a_pipe(transactional_db, demo_bank, shell, tmp_path):
    if not shutil.which("Rscript"):
        pytest.skip("needs Rscript with mirt on PATH")
    mixed_study()
    environment = database_environment()
    piped = shell("ninthcell export study --out -", environment)
    with zipfile.ZipFile(io.BytesIO(piped)) as archive:
        archive.extractall(tmp_path)
    shell("sha256sum -c SHA256SUMS", environment)
    [command] = [line for line in "".join(blocks("exports", "")).splitlines() if "Rscript" in line]
    theirs = pd.read_csv(io.BytesIO(shell(command, environment)))
    ours = table(tmp_path, "scores")["theta"].dropna()
    assert theirs["theta"].tolist() == pytest.approx(ours.tolist(), abs=1e-4)


def test_restoring_into_postgresql(demo_bank, postgres_url, shell, tmp_path):
    mixed_study()
    manifest = save_backup(tmp_path / "ninthcell-backup.zip")
    [command] = [line for line in commands("backup") if "postgres://" in line]
    command = command.replace("postgres://user@host/ninthcell", postgres_url)
    assert contents(manifest) in shell(command, fresh_environment(tmp_path / "data")).decode()
