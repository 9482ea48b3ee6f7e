"""Ninthcell works outside its checkout, from a wheel and from a git address."""

import os
import re
import subprocess
import sys
import sysconfig
import urllib.request

import pytest

from tests.servers import Server, fresh_environment
from tests.shared import REPOSITORY


def pip(*arguments):
    offline = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([sys.executable, "-m", "pip", *arguments, *offline], check=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_serves_the_demo(tmp_path, source):
    if source == "wheel":
        pip("wheel", REPOSITORY, "--wheel-dir", tmp_path)
        [requirement] = tmp_path.glob("*.whl")
    elif (REPOSITORY / ".git").exists():
        requirement = f"git+{REPOSITORY.as_uri()}"
    else:
        pytest.skip("needs a git checkout")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    python = tmp_path / "env" / "bin" / "python"
    pip("install", requirement, "--target", tmp_path / "site", "--no-compile")
    # Dependencies come from this environment. On PYTHONPATH, its link to the checkout is not read.
    path = os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])
    environment = fresh_environment(tmp_path / "data", PYTHONPATH=path)
    where = [python, "-c", "import ninthcell.scoring as s; print(s.__file__)"]
    assert subprocess.check_output(where, env=environment, cwd=tmp_path, text=True).startswith(
        str(tmp_path)
    )

    with Server(
        environment, program=[python, tmp_path / "site/bin/ninthcell"], cwd=tmp_path
    ) as server:
        study_link, sign_in = re.findall(r"http://\S+", server.output)
        browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
        with browser.open(study_link) as page:
            assert b"runTrial" in page.read()
        with browser.open(sign_in) as page:
            dashboard = page.read().decode()
        assert "/studies/demo/" in dashboard
        for address in {*re.findall(r'"(/static/[^"]+)"', dashboard), "/static/plotly.min.js"}:
            with browser.open(server.url + address) as file:
                assert file.read()
        rehearse = [
            python,
            "-m",
            "ninthcell",
            "rehearse",
            "demo",
            "--participants=3",
            "--dropouts=0",
        ]
        assert b"3 of 3 finished" in subprocess.check_output(
            rehearse, env=environment, cwd=tmp_path
        )
