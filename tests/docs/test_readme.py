"""The README's real study, with the published images at hand in place of the download."""

import shlex

from tests.docs.manual import commands
from tests.installations import Installation


def test_the_real_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    installation = Installation(tmp_path)
    fetch, *others = (shlex.split(line, comments=True)[1:] for line in commands("../README"))
    assert fetch == ["bank", "fetch", "mars-ib"]
    installation.import_mars()
    printed = "".join(installation.run(*arguments) for arguments in others)
    assert "?PROLIFIC_PID={{%PROLIFIC_PID%}}" in printed
    assert "pilot\topen" in installation.run("study", "list")
    assert (tmp_path / "pilot-data" / "dataset_description.json").exists()
