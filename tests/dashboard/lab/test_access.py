import subprocess
import sys

import pytest
from django.urls import reverse

from ninthcell.assessments.dashboard.lab.urls import urlpatterns
from ninthcell.assessments.domain import jobs, studies
from ninthcell.assessments.domain.presets import preset_spec
from ninthcell.assessments.models import Job
from tests.dashboard.lab.using import done, errors, run, submit, text
from tests.servers import database_environment

KIND_OF_PAGE = {"bank-job": "bank", "calibration": "calibrate"}


@pytest.fixture
def work_of_a_lab(researcher, own_bank):
    arguments = {"bank": own_bank.pk, "source": "generate", "typed": {"name": "secret"}}
    files = {
        "made.csv": b"secret",
        jobs.REPORT: b"secret",
        "inputs/responses/secret.csv": b"secret",
    }
    return {
        kind: jobs.create_job(kind, "secret", researcher, arguments, files)
        for kind in ("bank", "calibrate", "assemble", "simulate")
    }


@pytest.mark.parametrize("route", urlpatterns, ids=lambda route: route.name)
def test_outsiders_reach_nothing(route, work_of_a_lab, other_lab, administrator, client):
    job = work_of_a_lab[KIND_OF_PAGE.get(route.name, "assemble")]
    values = {"bank_name": "own", "number": 1, "pk": job.pk, "file_name": "made.csv"}
    url = reverse(route.name, kwargs={name: values[name] for name in route.pattern.converters})
    for method in ("get", "post"):
        assert "sign-in" in getattr(client, method)(url).url
        reply = getattr(other_lab, method)(url, follow=True)
        assert reply.status_code in ((404, 405) if route.pattern.converters else (200, 405))
        assert b"secret" not in reply.getvalue()
        assert b">own<" not in reply.getvalue()
    assert Job.objects.filter(status="queued").count() == 4
    assert administrator.get(url).status_code in (200, 302, 405)


def test_a_query_names_no_bank_or_job_of_another_lab(work_of_a_lab, shared_bank, other_lab):
    for page, kind in (
        ("calibrations/new", "calibrate"),
        ("plans/assemble", "assemble"),
        ("plans/simulate", "simulate"),
    ):
        like = work_of_a_lab[kind].pk
        for query, status in (("own", 404), (f"common&like={like}", 404), ("common&like=x", 200)):
            assert other_lab.get(f"/{page}/?bank={query}").status_code == status
    assert other_lab.get(f"/banks/add/generate/?like={work_of_a_lab['bank'].pk}").status_code == 404


def test_a_form_takes_no_study_plan_or_fit_of_another_lab(
    signed_in, researcher, shared_bank, other_lab
):
    theirs = studies.create_study("secret", preset_spec("demo", "common"), researcher)
    studies.create_study("visible", preset_spec("demo", "common"), other_lab.user)
    plan = done(run(signed_in, "/plans/assemble/?bank=common", n_forms=1, length=2))
    done(run(other_lab, "/plans/assemble/?bank=common", n_forms=1, length=2))
    new = "/calibrations/new/?bank=common"
    assert "valid choice" in errors(submit(other_lab, new, blocks=[theirs.block_banks.get().pk]))
    assert "valid choice" in errors(
        submit(other_lab, "/plans/simulate/?bank=common", known=[plan.pk])
    )
    for url in (new, "/banks/common/", "/banks/common/versions/1/"):
        assert "secret" not in text(other_lab.get(url))
    fits = [Job.objects.create(kind="calibrate", status="done", owner=researcher).pk for _ in "ab"]
    assert other_lab.post("/calibrations/compare/", {"fits": [*fits, "x"]}).url == "/calibrations/"
    assert not Job.objects.filter(kind="compare").exists()


def test_the_web_process_loads_no_sampler_or_solver(db):
    script = (
        "import sys, ninthcell.asgi, ninthcell.urls\n"
        "assert 'ninthcell.assessments.dashboard.lab.plans' in sys.modules\n"
        "heavy = ('numba', 'nutpie', 'arviz', 'statsmodels', 'highspy')\n"
        "print([name for name in sys.modules if name.startswith(heavy)])"
    )
    command = [sys.executable, "-P", "-c", script]
    assert subprocess.check_output(command, env=database_environment(), text=True) == "[]\n"
