"""Using the pages of banks, calibrations and plans without a browser or a worker."""

from html import unescape
from unittest.mock import patch

import numpy as np
import pandas as pd
from django.core.files.uploadedfile import SimpleUploadedFile

from ninthcell.assessments.domain import jobs
from ninthcell.assessments.models import Job


def submit(client, url, **changes):
    """Post the page's form as a browser would, with these fields changed. None unticks a box."""
    form = client.get(url).context["form"]
    assert changes.keys() <= form.fields.keys()
    data = {field.name: field.value() for field in form} | changes
    return client.post(url, {k: v for k, v in data.items() if v is not None and v is not False})


def run(client, url, **changes):
    """Submit a form that starts a job, and do the worker's part."""
    reply = submit(client, url, **changes)
    assert reply.status_code == 302, reply.context["form"].errors
    return work(Job.objects.first())


def work(job):
    # The heartbeat has its own connection, which cannot see into a test's transaction.
    with patch.object(jobs, "_HEARTBEAT_SECONDS", 3600):
        jobs.run_job(job.pk)
    job.refresh_from_db()
    return job


def done(job):
    assert job.status == "done", job.error
    return job


def errors(reply):
    assert reply.status_code == 200
    return " ".join(text for texts in reply.context["form"].errors.values() for text in texts)


def text(reply):
    assert reply.status_code == 200
    return unescape(reply.getvalue().decode())


def upload(name, content):
    return SimpleUploadedFile(name, content.encode() if isinstance(content, str) else content)


def parameters(version):
    return pd.DataFrame(version.columns).set_index("item_id")


def true_items(labels, seed):
    rng = np.random.default_rng(seed)
    alpha, beta = rng.lognormal(0.35, 0.2, len(labels)), rng.normal(0, 1.3, len(labels))
    return pd.DataFrame(
        {"alpha": alpha, "beta": beta, "gamma": 0.25}, pd.Index(labels, name="item_id")
    )


def chance(items, theta):
    """The 3PL, written out here so that it does not rest on the code under test."""
    return 0.25 + 0.75 / (1 + np.exp(items["beta"] - items["alpha"] * theta))


def responses_file(items, people, seed, mean=0.0):
    rng = np.random.default_rng(seed)
    rows = items.loc[np.tile(items.index, people)].reset_index()
    person = np.repeat(np.arange(people), len(items))
    right = rng.random(len(rows)) < chance(rows, rng.normal(mean, 1, people)[person])
    table = rows[["item_id"]].assign(participant=person, correct=right.astype(int))
    return table.assign(rt=rng.uniform(5, 20, len(rows)).round(2)).to_csv(index=False)
