"""What each release stored must open, migrate and rescore in this one."""

import shutil
import sqlite3
import subprocess
import sys
import tomllib
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from ninthcell.assessments.domain.study_file import from_toml, to_toml
from ninthcell.scoring import score
from tests.servers import fresh_environment, ninthcell
from tests.shared import REPOSITORY

STORED = Path(__file__).parent
RELEASES = sorted(path.parent for path in STORED.glob("*/backup.zip"))

RESCORE = """
from ninthcell.startup import load_django
load_django()
from ninthcell.assessments.domain import scores, studies
from ninthcell.assessments.models import Score, Sitting
Score.objects.update(theta=None, n_correct=0)
studies.request_scoring(Sitting.objects.all())
scores.score_pending()
"""

FINISH = """
from ninthcell.assessments.domain.sittings.state import decode_state
from tests.visitors import Visitor
unfinished = list(Sitting.objects.exclude(status="finished"))
assert unfinished
for sitting in unfinished:
    state, visitor = decode_state(sitting.state), Visitor(sitting.study)
    visitor.credentials = {"token": sitting.token, "secret": state.secret}
    visitor.screen = {"step": state.step}
    visitor.send("answer", outcome="timed_out")
    while visitor.screen["screen"] != "end":
        visitor.answer() if visitor.screen["screen"] == "trial" else visitor.send("proceed")
    assert visitor.sitting.n_trials == 6
"""


def python(script, environment):
    subprocess.run([sys.executable, "-c", script], env=environment, cwd=REPOSITORY, check=True)


def test_a_release_is_stored():
    assert RELEASES


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
@pytest.mark.parametrize("source", ["data folder", "backup", "backup into PostgreSQL"])
def test_stored_data_opens_rescores_and_resumes(release, source, tmp_path, request):
    environment = fresh_environment(tmp_path / "data")
    if "PostgreSQL" in source:
        environment["DATABASE_URL"] = request.getfixturevalue("postgres_url")
    if source == "data folder":
        shutil.copytree(release / "data", tmp_path / "data")
    else:
        ninthcell("restore", release / "backup.zip", environment=environment)
    python(RESCORE, environment)
    ninthcell("export", "stored", "--simulated", "--out", tmp_path / "out", environment=environment)

    for table in ("scores", "responses"):
        [path] = (tmp_path / "out" / "data").glob(f"*{table}_data.csv")
        # Plausible values are random draws.
        then = pd.read_csv(release / f"{table}.csv").filter(regex=r"^(?!pv\d)")
        assert len(then) >= 20
        pd.testing.assert_frame_equal(pd.read_csv(path)[then.columns], then, atol=1e-4)
    python(RESCORE + FINISH, environment)


@pytest.mark.parametrize("path", sorted(STORED.glob("*/study.toml")), ids=lambda p: p.parent.name)
def test_a_stored_study_file_means_what_it_did(path):
    content = path.read_bytes()
    now = tomllib.loads(to_toml(from_toml(content, path.name)))
    assert kept(now, tomllib.loads(content.decode()))


def kept(now, then):
    """Later versions may add keys."""
    if isinstance(then, dict):
        return all(kept(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return all(kept(*pair) for pair in zip(now, then, strict=True))
    return now == then


@pytest.mark.parametrize("fit", sorted(STORED.glob("*/fit")), ids=lambda p: p.parent.name)
def test_a_stored_calibration_still_scores_and_compares(fit, tmp_path):
    scores = score(fit.parent / "responses.csv", fit / "items.csv", block="fixed")
    then = pd.read_csv(fit / "persons.csv").merge(scores, on="participant").dropna(subset="theta_x")
    assert len(then) >= 10
    assert then["theta_y"].tolist() == pytest.approx(then["theta_x"].tolist(), abs=1e-4)
    shutil.copytree(fit, tmp_path / "copy")
    compared = ninthcell("compare", fit, tmp_path / "copy", environment=fresh_environment(tmp_path))
    assert "copy" in compared.stdout


def test_data_of_a_later_version_is_refused(tmp_path):
    shutil.copytree(RELEASES[-1] / "data", tmp_path / "data")
    environment = fresh_environment(tmp_path / "data")
    with closing(sqlite3.connect(tmp_path / "data" / "ninthcell.sqlite3")) as database, database:
        database.execute(
            "INSERT INTO django_migrations (app, name, applied) "
            "VALUES ('assessments', '9999_later', '2040-01-01')"
        )
    done = ninthcell("study", "set", "stored", "closed", environment=environment, check=False)
    assert (done.returncode, "version of Ninthcell later" in done.stderr) == (1, True)
