"""Banks' commands, pages and jobs on three sizes of input: `python -m benchmarks.banks`.

Commands are new processes. Pages go through Django's test client, and a job is timed from its form
to its end in this process, after a first run that loads its libraries. An imported item has five
96 px PNG files. Calibrations fit 16 answers a person, on at most 480 items.
"""

import os
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from django.core.files.uploadedfile import SimpleUploadedFile

from ninthcell.startup import configure_django
from tests.banks.making import archive, picture
from tests.servers import fresh_environment, ninthcell


class Size(NamedTuple):
    name: str
    items: int
    people: int


SIZES = (Size("small", 48, 150), Size("usual", 480, 1_500), Size("large", 4_800, 15_000))
WARM_UP = Size("warm-up", 48, 150)
_CLONES, _LENGTH, _MOST_ANSWERED = 3, 16, 480
_IMAGES = ("matrix", "option_1", "option_2", "option_3", "option_4")


def own_items(path: Path, count: int) -> Path:
    ids = pd.Series(range(count)).astype(str)
    table = pd.DataFrame({"item_id": ids, **{c: f"img/{c}-" + ids + ".png" for c in _IMAGES}})
    images = {name: picture(name) for name in table[list(_IMAGES)].to_numpy().flat}
    return archive(path, images | {"items.csv": table.assign(key=1).to_csv(index=False)})


def responses(parameters: pd.DataFrame, people: int) -> bytes:
    rng = np.random.default_rng(1)
    items = parameters[:_MOST_ANSWERED]
    drawn = rng.random((people, len(items))).argsort(axis=1)[:, :_LENGTH]
    rows = items.iloc[drawn.ravel()].assign(participant=np.arange(people).repeat(_LENGTH))
    theta = rng.normal(size=people)[rows["participant"]]
    chance = 0.25 + 0.75 / (1 + np.exp(rows["beta"] - rows["alpha"] * theta))
    rows["correct"] = (rng.random(len(rows)) < chance).astype(int)
    return rows[["participant", "item_id", "correct"]].to_csv(index=False).encode()


class Bench:
    def __init__(self, size: Size, folder: Path, client) -> None:
        self.size, self.folder, self.client = size, folder, client
        self.seconds: dict[str, float] = {}

    @contextmanager
    def timing(self, label: str):
        start = time.perf_counter()
        yield
        self.seconds[label] = time.perf_counter() - start
        print(f"{self.size.name}: {label}: {self.seconds[label]:.2f} s", file=sys.stderr)

    def command(self, label: str, *arguments) -> None:
        with self.timing(label):
            ninthcell("bank", *arguments, environment=os.environ)

    def page(self, label: str, url: str) -> bytes:
        with self.timing(label):
            reply = self.client.get(url)
            assert reply.status_code == 200
            return reply.getvalue()

    def form(self, label: str, url: str, **fields) -> str:
        """Returns where it leads, once any job that it started is done."""
        # Models can be imported only after Django has been set up on the scratch folder.
        from ninthcell.assessments.models import Job
        from tests.dashboard.lab.using import done, submit, work

        with self.timing(label):
            reply = submit(self.client, url, **fields)
            assert reply.status_code == 302, reply.context["form"].errors
            for job in Job.objects.filter(status=Job.Status.QUEUED):
                done(work(job))
        return reply.url

    def adding(self) -> None:
        name, templates = self.size.name, self.size.items // _CLONES
        zipped = own_items(self.folder / f"{name}.zip", self.size.items)
        self.command("`bank generate`", "generate", "--name", f"{name}-1", "--templates", templates)
        self.form("Generate", "/banks/add/generate/", name=name, templates=templates, seed=1)
        upload = SimpleUploadedFile(zipped.name, zipped.read_bytes())
        self.form("Upload a bank", "/banks/add/import/", name=f"{name}-2", uploaded=upload)
        with self.timing("Delete it"):
            assert self.client.post(f"/banks/{name}-2/delete/").url == "/banks/"
        self.command("`bank import`", "import", zipped, "--name", f"{name}-3")

    def using(self) -> None:
        bank, query = f"/banks/{self.size.name}/", f"?bank={self.size.name}"
        self.page("List of banks", "/banks/")
        self.page("A bank's page", bank)
        self.page("Puzzles, hardest first", f"{bank}puzzles/?order=hard")
        self.page("A version's page", f"{bank}versions/1/")
        saved = self.folder / "parameters.csv"
        saved.write_bytes(self.page("Download a version", f"{bank}versions/1/parameters.csv"))
        upload = SimpleUploadedFile(saved.name, saved.read_bytes())
        self.form("Upload a version", f"{bank}versions/new/", file=upload)
        upload = SimpleUploadedFile("a.csv", responses(pd.read_csv(saved), self.size.people))
        fit = self.form("Calibrate, 3PL", f"/calibrations/new/{query}", responses=upload)
        self.page("Its report", fit)
        self.form("Adopt", fit)
        plan = self.form("Assemble 2 × 12", f"/plans/assemble/{query}", gap=0.001)
        self.form("Compare two designs", f"/plans/simulate/{query}", max_items_1=12)
        self.form("Start a study from a plan", plan, name=self.size.name)


def main() -> None:
    rows = defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        environment = fresh_environment(Path(name, "data"))
        os.environ.clear()
        os.environ.update(environment)
        ninthcell("upgrade", environment=environment)
        configure_django()
        from django.contrib.auth.models import User
        from django.test import Client
        from django.test.utils import setup_test_environment

        setup_test_environment()
        client = Client()
        client.force_login(User.objects.create_user("ada"))
        for size in (WARM_UP, *SIZES):
            bench = Bench(size, Path(name), client)
            bench.adding()
            bench.using()
            for label, seconds in bench.seconds.items() if size is not WARM_UP else ():
                rows[label].append(f"{seconds:.2f}")
    heads = (f"{size.items:,} items, {size.people:,} people" for size in SIZES)
    print(f"| Seconds | {' | '.join(heads)} |\n|---|{'--:|' * len(SIZES)}")
    for label, cells in rows.items():
        print(f"| {label} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
