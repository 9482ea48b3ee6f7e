"""`ninthcell study`."""

import pytest
from click.testing import CliRunner

from ninthcell.assessments.domain.studies import find_study
from ninthcell.cli.study import command
from tests.visitors import Visitor, open_study

pytestmark = pytest.mark.usefixtures("demo_bank")


def study(*arguments):
    result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_the_codes_printed_are_those_that_finishers_get():
    two_waves = open_study(waves=[{"completion_code": "FIRST"}, {}])
    printed = dict(line.split(": ") for line in study("links", "study").splitlines())
    for wave in two_waves.waves.all():
        code = Visitor(two_waves, "ann", wave.number).finish().screen["code"]
        assert printed[f"Completion code for wave {wave.number}"] == code
        address = printed[f"Address to paste for wave {wave.number}"]
        assert f"/s/{wave.key}/?PROLIFIC_PID=" in address


def test_a_shown_study_can_be_created_again(tmp_path):
    study("create", "first", "--preset", "demo")
    (tmp_path / "study.toml").write_text(study("show", "first"), "utf-8")
    link = study("create", "second", "--from", tmp_path / "study.toml").splitlines()[-1]
    assert link.endswith(f"/s/{find_study('second').waves.get().key}/")
    assert study("show", "second") == study("show", "first")
