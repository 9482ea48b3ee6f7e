"""Restores happen in other processes, as they replace every table of their database."""

import json
import sqlite3
import subprocess
import sys
import threading
import zipfile
from contextlib import closing

import pyarrow as pa
import pytest
from django.contrib.auth.models import User
from django.db import connection
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ninthcell.assessments.domain import studies
from ninthcell.assessments.domain.backups import archive
from ninthcell.assessments.domain.backups.restoring import restore_backup
from ninthcell.assessments.domain.backups.saving import save_backup
from ninthcell.assessments.domain.jobs import create_job
from ninthcell.assessments.domain.scores import score_pending
from ninthcell.scoring import InputError
from tests.results.samples import everything, mixed_study, take
from tests.servers import fresh_environment, ninthcell
from tests.shared import REPOSITORY
from tests.visitors import Visitor, open_study

RESTORE = """
import json, sys
from pathlib import Path
from ninthcell.startup import load_django
load_django()
from ninthcell.assessments.domain.backups.restoring import restore_backup
from ninthcell.assessments.domain.backups.saving import save_backup
from ninthcell.assessments.models import Sitting, Study
restore_backup(Path(sys.argv[1]))
from tests.results.samples import everything
print(json.dumps(everything()))
"""
RESUME = """
save_backup(Path(sys.argv[2]))
from tests.visitors import Visitor
study = Study.objects.get()
returning = Visitor(study, "halfway").enter()
assert returning.sitting.n_trials == 4
assert returning.finish().sitting.n_trials == 12
assert Visitor(study, "new").finish().sitting.status == "finished"
"""


def python(script, *arguments, environment):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    done = subprocess.run(command, env=environment, cwd=REPOSITORY, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def rewritten(source, target, change):
    with zipfile.ZipFile(source) as original:
        members = {name: original.read(name) for name in original.namelist()}
    manifest = json.loads(members[archive.MANIFEST])
    change(manifest, members)
    with zipfile.ZipFile(target, "w") as copy:
        for name, content in (members | {archive.MANIFEST: json.dumps(manifest)}).items():
            copy.writestr(name, content)
    return target


@pytest.fixture
def backup(demo_bank, tmp_path):
    study = mixed_study(title='Ünï "🙂",\t\\N\n')
    user = User.objects.create_user("ada", password="correct horse")
    create_job("bank", "Upload", user, {"x": [1e-7, None]}, {"a.bin": bytes(range(256)), "b": b""})
    score_pending()
    studies.log(study, user, "\\.", "")
    save_backup(tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


def test_everything_comes_back_through_postgresql_and_sqlite(backup, postgres_url, tmp_path):
    original = json.loads(json.dumps(everything()))
    assert len(original["assessments_stimulus"]) > 100
    source = backup
    for name, variables in (("postgres", {"DATABASE_URL": postgres_url}), ("sqlite", {})):
        environment = fresh_environment(tmp_path / name, **variables)
        onward = tmp_path / f"{name}.zip"
        assert (
            json.loads(python(RESTORE + RESUME, source, onward, environment=environment))
            == original
        )
        source = onward


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_a_later_release_migrates_the_backup_forward(backup, tmp_path, request, database):
    """The later release is this one with two more migrations, of which one cannot be reversed."""
    later = tmp_path / "later"
    later.mkdir()
    (later / "__init__.py").write_text(
        "from ninthcell.assessments.migrations import __path__ as released\n__path__ += released\n"
    )
    with zipfile.ZipFile(backup) as file:
        last = dict(json.loads(file.read(archive.MANIFEST))["migrations"])["assessments"]
    steps = {
        "9998_data": "RunSQL(\"UPDATE assessments_sitting SET form = 'later'\")",
        "9999_schema": "AddField('sitting', 'added', models.IntegerField(null=True))",
    }
    for name, operation in steps.items():
        (later / f"{name}.py").write_text(
            "from django.db import migrations, models\n"
            "class Migration(migrations.Migration):\n"
            f"    dependencies = [('assessments', {last!r})]\n"
            f"    operations = [migrations.{operation}]\n"
        )
        last = name
    environment = fresh_environment(tmp_path / "data", PYTHONPATH=str(tmp_path))
    if database == "postgres":
        environment["DATABASE_URL"] = request.getfixturevalue("postgres_url")
    release = "import ninthcell.settings as s; s.MIGRATION_MODULES = {'assessments': 'later'}"
    probe = "list(Sitting.objects.raw('SELECT id, added FROM assessments_sitting'))"
    restored = json.loads(python(release + RESTORE + probe, backup, environment=environment))
    assert [row["form"] for row in restored["assessments_sitting"]] == ["later"] * 9


def test_a_failed_restore_leaves_nothing_and_a_second_is_refused(backup, tmp_path):
    def lose_the_items(manifest, members):
        name = archive.member_name("assessments_item")
        members[name] = pa.ipc.open_stream(members[name]).schema.serialize().to_pybytes()
        manifest["rows"]["assessments_item"] = 0

    environment = fresh_environment(tmp_path / "data")
    broken = rewritten(backup, tmp_path / "broken.zip", lose_the_items)
    failed = ninthcell("restore", broken, environment=environment, check=False)
    assert failed.returncode == 1
    assert "was not restored, and nothing changed" in failed.stderr
    assert "sittings 9," in ninthcell("restore", backup, environment=environment).stdout
    again = ninthcell("restore", backup, environment=environment, check=False)
    assert "already holds data" in again.stderr
    with closing(sqlite3.connect(tmp_path / "data/ninthcell.sqlite3")) as database:
        assert database.execute("SELECT count(*) FROM assessments_sitting").fetchone() == (9,)


@settings(max_examples=60, suppress_health_check=list(HealthCheck), derandomize=True, deadline=None)
@given(data=st.data())
def test_damage_is_found_or_changes_no_table(backup, tmp_path, data):
    content = bytearray(backup.read_bytes())
    # The zip's directory is at the end.
    where = data.draw(st.integers(0, len(content) - 1) | st.integers(-3000, -1))
    if data.draw(st.booleans()):
        del content[where:]
    else:
        content[where] ^= data.draw(st.integers(1, 255))
    (tmp_path / "damaged.zip").write_bytes(content)
    message = ""
    try:
        with archive.opened(tmp_path / "damaged.zip") as (file, _), zipfile.ZipFile(backup) as good:
            assert all(file.read(name) == good.read(name) for name in good.namelist())
    except InputError as error:
        message = str(error)
    assert not message or "is damaged, or is not a Ninthcell backup" in message


def test_a_backup_in_a_later_format_says_so(backup, tmp_path):
    later = rewritten(backup, tmp_path / "later.zip", lambda m, _: m.update(format=2, rows=[]))
    with pytest.raises(InputError, match="later release"):
        restore_backup(later)


def test_a_backup_is_private_and_overwrites_only_when_asked(backup):
    assert backup.stat().st_mode & 0o077 == 0
    before = backup.read_bytes()
    with pytest.raises(InputError, match="already exists"):
        save_backup(backup)

    def interrupt(*progress):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        save_backup(backup, interrupt, replace=True)
    assert backup.read_bytes() == before
    assert list(backup.parent.iterdir()) == [backup]
    save_backup(backup, replace=True)
    assert backup.read_bytes() != before


def test_an_empty_installation_or_a_slip_of_the_path_replaces_nothing(backup, tmp_path):
    before, database = backup.read_bytes(), tmp_path / "elsewhere/ninthcell.sqlite3"
    environment = fresh_environment(database.parent)
    done = ninthcell("backup", backup, "--replace", environment=environment, check=False)
    assert "nothing to back up" in done.stderr
    assert backup.read_bytes() == before
    with pytest.raises(InputError, match="is not a backup"):
        save_backup(database, replace=True)
    assert database.read_bytes().startswith(b"SQLite")


def test_people_answer_during_a_backup_which_holds_one_moment(
    transactional_db, demo_bank, tmp_path
):
    study = open_study()
    take(study)
    slow = Visitor(study).reach_test()

    def finish():
        slow.finish()
        connection.close()

    thread = threading.Thread(target=finish)

    def meanwhile(*progress):
        if not thread.ident:
            thread.start()
            thread.join()

    save_backup(tmp_path / "backup.zip", meanwhile)
    assert slow.sitting.n_trials == 12
    with zipfile.ZipFile(tmp_path / "backup.zip") as file:
        sittings, responses = (
            pa.ipc.open_stream(file.read(archive.member_name(f"assessments_{name}"))).read_all()
            for name in ("sitting", "response")
        )
    assert sittings["n_trials"].to_pylist() == [12, 0]
    assert responses["practice"].to_pylist().count(False) == 12
