"""`ninthcell serve` as a new user meets it."""

import json
import os
import re
import stat
import urllib.request

import numpy as np
import psutil
import pytest

from tests.installations import Embedded
from tests.ordeal import children_of
from tests.servers import Server, eventually, fresh_environment, ninthcell


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def workers_of(server):
    eventually(lambda: len(children_of(server.process)) == 2)
    return children_of(server.process)


def test_first_start_gives_a_demo_that_simulated_people_can_take(tmp_path):
    with Embedded(tmp_path) as installation:
        server = installation.webs[0]
        study_link, sign_in = re.findall(r"http://\S+", server.output)
        assert study_link.startswith(f"{server.url}/s/")
        assert sign_in.startswith(f"{server.url}/sign-in/")
        assert stat.S_IMODE((tmp_path / "data").stat().st_mode) == 0o700
        [(password,)] = installation.query("SELECT password FROM auth_user")
        assert password.startswith("!")

        arguments = ["--url", server.url, "--participants", 400, "--seed", 1, "--json"]
        result = json.loads(installation.run("rehearse", "demo", *arguments))
        [(stored,)] = installation.query("SELECT count(*) FROM assessments_response WHERE scored")
        assert result["acknowledged"] == stored
        assert result["completed"] + result["dropped_out"] == 400
        pending = "SELECT 1 FROM assessments_sitting WHERE needs_scoring"
        eventually(lambda: not installation.query(pending))
        reasons = dict(
            installation.query("SELECT reasons, count(*) FROM assessments_sitting GROUP BY 1")
        )
        assert 5 < reasons["rapid"] < 40
        assert 5 < reasons["unfinished"] < 40
        truth, theta, lower, upper = np.array(
            installation.query(
                "SELECT true_theta, theta, lower, upper FROM assessments_score c JOIN "
                "assessments_sitting s ON s.id = c.sitting_id WHERE NOT excluded AND provisional"
            )
        ).T
        assert np.corrcoef(truth, theta)[0, 1] > 0.6
        assert 0.9 < np.mean((lower < truth) & (truth < upper)) < 0.99
        assert "0 arrived, 0 finished" in installation.run("study", "list")

        workers = workers_of(server)
        assert server.stop() == 0
        assert not any(map(is_running, workers))
        assert len(server.output.splitlines()) == 3


def test_workers_do_not_outlive_a_killed_server(tmp_path):
    with Server(fresh_environment(tmp_path)) as server:
        workers = workers_of(server)
        server.kill()
        eventually(lambda: not any(map(is_running, workers)))


def test_every_thread_of_the_jobs_worker_gives_way_to_the_server(tmp_path):
    def priorities(worker):
        return {os.getpriority(os.PRIO_PROCESS, thread.id) for thread in worker.threads()}

    with Server(fresh_environment(tmp_path)) as server:
        pid = server.process.pid
        eventually(lambda: all("worker" in worker.cmdline() for worker in workers_of(server)))
        [jobs] = [worker for worker in workers_of(server) if "jobs" in worker.cmdline()]
        eventually(lambda: min(priorities(jobs)) > os.getpriority(os.PRIO_PROCESS, pid))
        assert os.getsid(jobs.pid) == os.getsid(pid)
        assert os.getpgid(jobs.pid) != os.getpgid(pid)


def test_a_public_server_opens_no_demo_and_keeps_to_its_host(tmp_path):
    environment = fresh_environment(tmp_path, NINTHCELL_URL="https://study.example.org")
    with Server(environment) as server:
        assert re.findall(r"https?://[^/]+/[\w-]+/", server.output) == [
            "https://study.example.org/sign-in/"
        ]
        assert ninthcell("study", "list", environment=environment).stdout == ""
        elsewhere = urllib.request.Request(
            f"{server.url}/readyz", headers={"Host": "other.example"}
        )
        with pytest.raises(urllib.error.HTTPError, match="400") as refused:
            urllib.request.urlopen(elsewhere)
        refused.value.close()
        taken = ninthcell("serve", "--port", server.port, environment=environment, check=False)
        assert (taken.returncode, "Try --port" in taken.stderr) == (1, True)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"NINTHCELL_URL": "study.example.org"}, "NINTHCELL_URL must look like"),
        ({"NINTHCELL_URL": "https://example.org/study"}, "NINTHCELL_URL must look like"),
        ({"NINTHCELL_TRUSTED_PROXIES": "*"}, "trusting everyone"),
        ({"NINTHCELL_SECRET_KEY": "secret"}, "at least 32"),
    ],
)
def test_a_wrong_setting_stops_the_server_with_one_message(tmp_path, variables, message):
    environment = fresh_environment(tmp_path, **variables)
    done = ninthcell("serve", "--port", 0, environment=environment, check=False)
    assert done.returncode == 1
    assert message in done.stderr
    assert "Traceback" not in done.stderr
