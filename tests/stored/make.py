"""Store a data folder and a backup made by this version: `python -m tests.stored.make`.

Run it once for a release whose stored data differs from the last one's. A study file and a
calibration's folder go with them. All hold generated puzzles and simulated people only.
"""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from ninthcell import __version__
from tests.servers import Server, fresh_environment, ninthcell

STUDY = """
[[waves]]
[[waves]]

[[blocks]]
type = "questionnaire"
name = "about"
questions = [{ name = "keen", type = "likert", text = "I like puzzles.", options = ["No", "Yes"] }]

[[blocks]]
type = "test"
name = "fixed"
bank = "small"
design = { type = "forms", forms = { A = ["1/pd/1", "2/pd/2"], B = ["3/pd/1", "4/pd/3"] } }

[[blocks]]
type = "test"
name = "adaptive"
bank = "small"
practice = false
design = { type = "adaptive", rules = { max_items = 4, min_items = 2 } }
"""


def main():
    stored = Path(__file__).with_name(__version__)
    (stored / "data").mkdir(parents=True)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        environment = fresh_environment(scratch / "data")

        def run(*arguments):
            return ninthcell(*arguments, environment=environment).stdout

        (scratch / "study.toml").write_text(STUDY)
        run("bank", "generate", "--name", "small", "--templates", 12, "--seed", 1)
        run("study", "create", "stored", "--from", scratch / "study.toml")
        with Server(environment):
            run("rehearse", "stored", "--participants", 20, "--dropouts", 0.3, "--seed", 1)
            run("export", "stored", "--simulated", "--out", scratch / "export")
        run("backup", stored / "backup.zip")
        for table in ("scores", "responses"):
            [path] = (scratch / "export" / "data").glob(f"*{table}_data.csv")
            shutil.copy(path, stored / f"{table}.csv")
        (stored / "study.toml").write_text(run("study", "show", "stored"), "utf-8")
        fit = ["--block", "fixed", "--model", "1pl", "--method", "map", "--out", stored / "fit"]
        run("calibrate", stored / "responses.csv", *fit)
        (stored / "fit" / "report.html").unlink()
        with closing(sqlite3.connect(scratch / "data" / "ninthcell.sqlite3")) as database:
            database.execute("VACUUM INTO ?", [str(stored / "data" / "ninthcell.sqlite3")])


if __name__ == "__main__":
    main()
