import csv
import hashlib
import io
import json
import re
import shutil
import subprocess
import threading
import zipfile

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from django.db import connection

from ninthcell.assessments.domain import studies
from ninthcell.assessments.domain.bank_store import add_parameters, item_table, save_bank
from ninthcell.assessments.domain.banks import generate_bank
from ninthcell.assessments.domain.exports import chunks, dataset
from ninthcell.assessments.domain.exports.delivery import export_folder, export_zip
from ninthcell.assessments.domain.presets import preset_spec
from ninthcell.assessments.domain.spec import to_data
from ninthcell.assessments.domain.study_file import from_toml
from ninthcell.assessments.models import Response, Score
from ninthcell.cli.export import command
from ninthcell.scoring import InputError, score
from ninthcell.scoring.tables import read_table
from tests.population import populate
from tests.results.samples import mixed_study, table, take
from tests.visitors import Visitor, open_study, prolific_query


def exported(study, folder, kind="real"):
    export_folder(study, kind, folder)
    return folder


def rescored(folder):
    [responses], [parameters] = (
        folder.glob(f"data/*{name}_data.csv") for name in ("responses", "parameters")
    )
    return score(responses, parameters)


def test_scoring_the_exported_files_gives_the_same_scores(demo_bank, tmp_path):
    folder = exported(mixed_study(), tmp_path)
    again = rescored(folder)
    scores = table(folder, "scores").set_index("participant").loc[again["participant"]]
    assert list(table(folder, "scores").columns[: len(again.columns)]) == list(again.columns)
    assert len(again) == 5
    for name in ("n_items", "n_correct", "theta", "se", "lower", "upper", "provisional"):
        np.testing.assert_allclose(scores[name], again[name], atol=1e-9)
    for name in ("mirt", "catR"):
        wide = score(folder / "blocks/puzzles/wide.csv", folder / f"blocks/puzzles/{name}.csv")
        np.testing.assert_allclose(wide["theta"], again["theta"], atol=1e-9)


@pytest.mark.parametrize(("bank", "preset"), [("mars_bank", "mars-short"), ("demo_bank", "demo")])
def test_mirt_in_r_returns_our_theta(request, bank, preset, tmp_path):
    if not shutil.which("Rscript"):
        pytest.skip("needs Rscript with mirt on PATH")
    request.getfixturevalue(bank)
    folder = exported(mixed_study(preset), tmp_path)
    done = subprocess.run(["Rscript", "score.R", "blocks/puzzles"], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr
    theirs = pd.read_csv(io.BytesIO(done.stdout))
    ours = table(folder, "scores").dropna(subset="theta")
    assert list(theirs["participant"]) == list(ours["participant"])
    columns = ["theta", "se", "provisional"]
    np.testing.assert_allclose(theirs[columns], ours[columns], atol=1e-4)


def test_every_recorded_field_of_a_trial_is_exported(demo_bank, tmp_path):
    study = open_study()
    visitor = Visitor(study).reach_test()
    visitor.answer(False, 4321.7, window_width=900, window_height=700, input_device="mouse")
    visitor.send("answer", outcome="timed_out").send("answer", outcome="technical_fault")
    rows = table(exported(study, tmp_path), "responses")
    first = Response.objects.filter(practice=False).order_by("step")[0]
    assert list(rows["outcome"]) == ["answered", "timed_out", "technical_fault"]
    np.testing.assert_array_equal(rows["correct"], [0, 0, np.nan])
    np.testing.assert_array_equal(rows["rt"], [4.3217, np.nan, np.nan])
    assert list(rows["scored"]) == [1, 1, 0]
    row = rows.iloc[0]
    assert (row["item_id"], row["choice"]) == (first.item.label, first.choice + 1)
    assert str(row["option_order"])[int(row["position"]) - 1] == str(first.choice + 1)
    assert pd.Timestamp(row["received_at"]) == first.received_at
    stored = {field.name for field in Response._meta.fields}
    assert stored - set(rows.columns) == {"id", "sitting", "item", "practice", "rt_ms"}
    irw = pd.read_csv(tmp_path / "blocks/puzzles/irw.csv")
    assert list(irw["resp"]) == [0, 0]
    assert irw["date"][0] == int(first.received_at.timestamp())


def test_an_override_is_the_verdict_and_the_rules_reasons_remain(demo_bank, tmp_path):
    study = open_study()
    hasty, careful = take(study, rt_ms=900), take(study)
    studies.override_verdict(hasty.sitting, False, None, "A known fast solver")
    studies.override_verdict(careful.sitting, True, None, "Said that they had help")
    rows = table(exported(study, tmp_path), "scores").fillna({"reasons": ""})
    assert rows[["excluded", "usable", "override", "reasons"]].to_numpy().tolist() == [
        [0, 1, "retained", "rapid"],
        [1, 0, "excluded", ""],
    ]


def test_simulated_people_and_previews_stay_out_of_real_data(demo_bank, tmp_path):
    study = open_study()
    real = take(study)
    Visitor(study, kind="preview").finish()
    simulated = Visitor(study, kind="simulated").enter(true_theta=1.25).consent().finish()
    for kind, visitor in (("real", real), ("simulated", simulated)):
        folder = exported(study, tmp_path, kind)
        assert list(table(folder, "sittings")["participant"]) == [visitor.sitting.participant]
        assert ("simulated" in (folder / "README.md").read_text()) == (kind == "simulated")
    assert list(table(folder, "scores")["true_theta"]) == [1.25]


@pytest.mark.parametrize("source", ["sona", "connect"])
def test_a_study_that_credits_by_address_exports_without_its_tokens(demo_bank, tmp_path, source):
    first, second = (f"https://example.org/credit?token=TOKEN{n}&who={{id}}" for n in (1, 2))
    study = open_study(
        recruitment={"source": source, "completion_url": first},
        waves=[{}, {"completion_url": second}],
    )
    content = (exported(study, tmp_path, "real") / "study.toml").read_bytes()
    assert from_toml(content, "").recruitment.source == source
    assert b"TOKEN" not in content


def test_no_file_holds_an_id_a_token_or_a_code(demo_bank, tmp_path):
    question = {"name": "comment", "type": "text", "text": "Anything else?"}
    blocks = [{"type": "questionnaire", "name": "end", "questions": [question]}]
    study = open_study(
        blocks=to_data(preset_spec("demo"))["blocks"] + blocks,
        contact="lab@example.org",
        recruitment={"completion_url": "https://example.org/credit?token=CREDITTOKEN"},
    )
    query = prolific_query("5f00aa11bb22cc33dd44ee55") | {"SESSION_ID": "66aa77bb88cc"}
    visitor = Visitor(study, query=query).finish()
    visitor.send("replies", answers={"comment": "My id is 5F00AA11BB22CC33DD44EE55. 66aa77bb88cc"})
    content = io.BytesIO()
    export_zip(study, "real", content)
    with zipfile.ZipFile(content) as archive:
        text = b"".join(map(archive.read, archive.namelist())).decode().lower()
        assert from_toml(archive.read("study.toml"), "").blocks == studies.spec_of(study).blocks
    codes = [value for key, value in study.spec["recruitment"].items() if key.endswith("_code")]
    private = [study.secret, visitor.key, *visitor.credentials.values(), *visitor.query.values()]
    for secret in (*private, *codes, "CREDITTOKEN", "lab@example.org", demo_bank.credit):
        assert secret.lower() not in text
    assert "my id is [recruiter id]." in text


def test_the_zip_leaves_as_it_is_made_and_is_whole(demo_bank, tmp_path, monkeypatch):
    study, content, sizes = open_study(), io.BytesIO(), []
    populate(study, 900)
    monkeypatch.setattr(chunks, "_MOST_SITTINGS", 300)
    export_zip(study, "real", content, lambda *progress: sizes.append(content.tell()))
    assert 1000 < sizes[0] < sizes[1] < sizes[2]
    exported(study, tmp_path)
    with zipfile.ZipFile(content) as archive:
        files = {str(p.relative_to(tmp_path)): p.read_bytes() for p in tmp_path.rglob("*.csv")}
        assert {name: archive.read(name) for name in files} == files
        assert archive.read("SHA256SUMS") == (tmp_path / "SHA256SUMS").read_bytes()


def test_fault_17_awkward_text_survives_as_text(demo_bank, tmp_path):
    typed = ['say "hi", twice', "two\nlines", "🙂 שלום", "007", "=1+1", "-3", "@x;y"]
    questions = [{"name": f"q{n}", "type": "text", "text": "=Why,\nnot?"} for n in range(7)]
    questions.append({"name": "wave", "type": "number", "text": "Change"})
    blocks = [{"type": "questionnaire", "name": "ask", "questions": questions}]
    study = open_study(blocks=blocks + to_data(preset_spec("demo"))["blocks"])
    answers = {f"q{n}": text for n, text in enumerate(typed)}
    Visitor(study).consent().send("replies", answers=answers | {"wave": -3})
    Visitor(study).consent()
    [path] = exported(study, tmp_path).glob("data/*questionnaires_data.csv")
    with path.open(newline="") as file:
        row, unanswered = csv.DictReader(file)
    guarded = [f"'{text}" if text[0] in "=-@" else text for text in typed]
    assert [row[f"ask.{name}"] for name in answers] == guarded
    assert (row["ask.wave"], row["wave"], unanswered["ask.q0"]) == ("-3", "1", "")
    assert [read_table(path)[f"ask.{name}"].iloc[0] for name in answers] == typed
    assert "'=Why,\nnot?" in set(pd.read_csv(tmp_path / "codebook.csv")["description"])


@pytest.mark.parametrize("people", [True, False])
def test_it_is_a_psych_ds_dataset_with_true_checksums(demo_bank, tmp_path, people):
    exported(mixed_study() if people else open_study(name="a-b_c"), tmp_path)
    description = json.loads((tmp_path / "dataset_description.json").read_text())
    assert (description["@context"], description["@type"]) == ("https://schema.org", "Dataset")
    codebook, columns = pd.read_csv(tmp_path / "codebook.csv"), set()
    for path in (tmp_path / "data").iterdir():
        assert re.fullmatch(r"([a-z]+-[A-Za-z0-9]+_)+data\.csv", path.name)
        with path.open(newline="") as file:
            header, *rows = csv.reader(file)
        assert all(len(row) == len(header) for row in rows)
        assert header == list(codebook["column"][codebook["file"] == f"data/{path.name}"])
        columns.update(header)
    assert columns == {variable["name"] for variable in description["variableMeasured"]}
    sums = {line[66:]: line[:64] for line in (tmp_path / "SHA256SUMS").read_text().splitlines()}
    others = [p for p in tmp_path.rglob("*") if p.is_file() and p.name != "SHA256SUMS"]
    assert sums == {
        str(p.relative_to(tmp_path)): hashlib.sha256(p.read_bytes()).hexdigest() for p in others
    }


def test_provisional_scores_are_labelled_wherever_they_appear(demo_bank, tmp_path):
    exported(mixed_study(), tmp_path)
    for name in ("README.md", "methods.txt", "dataset_description.json"):
        assert "Scores are provisional" in (tmp_path / name).read_text()
    frames = [pd.read_csv(path) for path in tmp_path.rglob("*.csv")]
    estimated = [f for f in frames if {"theta", "alpha", "a1", "a"} & set(f.columns)]
    assert len(estimated) == 4
    for frame in estimated:
        assert frame.dropna(subset=frame.columns.intersection(["theta"]))["provisional"].all()


def test_plausible_values_are_draws_from_each_posterior(demo_bank, tmp_path):
    study = open_study()
    for right in range(13):
        take(study, right=right)
    rows = table(exported(study, tmp_path), "scores")
    z = rows.filter(like="pv").sub(rows["theta"], axis=0).div(rows["se"], axis=0).to_numpy()
    assert abs(z.mean()) < 0.35
    assert 0.75 < z.std() < 1.25


def test_chunks_do_not_change_the_data(demo_bank, tmp_path, monkeypatch):
    study = mixed_study()
    whole = exported(study, tmp_path / "whole")
    monkeypatch.setattr(chunks, "_MOST_SITTINGS", 1)
    parts = exported(study, tmp_path / "parts")
    for path in whole.rglob("*.csv"):
        frames = [pd.read_csv(f / path.relative_to(whole)) for f in (whole, parts)]
        pd.testing.assert_frame_equal(*(f.drop(columns=f.filter(like="pv")) for f in frames))
    assert (whole / "methods.txt").read_text() == (parts / "methods.txt").read_text()


def test_two_banks_with_the_same_ids_are_kept_apart(demo_bank, tmp_path):
    save_bank("other", generate_bank(seed=2, templates=12))
    blocks = [to_data(preset_spec("demo", bank))["blocks"][0] for bank in ("demo", "other")]
    study = open_study(blocks=[blocks[0], blocks[1] | {"name": "second"}])
    take(study, right=9).finish(lambda trial: trial < 4)
    folder = exported(study, tmp_path)
    assert list(rescored(folder)["block"]) == ["puzzles", "second"]
    np.testing.assert_allclose(rescored(folder)["theta"], table(folder, "scores")["theta"])


def test_an_adaptive_tests_new_items_are_exported_and_never_scored(demo_bank, tmp_path):
    table_of_bank = item_table(demo_bank, demo_bank.latest_parameters())
    known = table_of_bank["family"].isin(table_of_bank["family"].unique()[:30])
    add_parameters(demo_bank, table_of_bank[known], "The first 30 templates")
    design = {"type": "adaptive", "rules": {"max_items": 10, "new_items": 2}}
    study = open_study("adaptive", block={"design": design})
    take(study, right=5)
    folder = exported(study, tmp_path)
    assert sorted(table(folder, "responses")["scored"]) == [0] * 2 + [1] * 10
    scores = table(folder, "scores")
    assert (scores["n_items"][0], scores["parameter_version"][0]) == (10, 2)
    np.testing.assert_allclose(rescored(folder)["theta"], scores["theta"])
    assert pd.read_csv(folder / "blocks/puzzles/wide.csv").iloc[0, 2:].count() == 10


def test_a_form_with_uncalibrated_items_is_scored_again_as_the_study_scored_it(demo_bank, tmp_path):
    of_bank = item_table(demo_bank, demo_bank.latest_parameters())
    form = of_bank.drop_duplicates("family")["item_id"][:8].tolist()
    add_parameters(demo_bank, of_bank[~of_bank["item_id"].isin(form[:3])], "All but three")
    study = open_study(block={"design": {"type": "forms", "forms": {"A": form}}})
    take(study, right=5)
    folder = exported(study, tmp_path)
    assert table(folder, "responses")["has_parameters"].sum() == 5
    names = ["n_items", "n_correct", "theta", "se"]
    np.testing.assert_allclose(rescored(folder)[names], table(folder, "scores")[names])


def test_a_bank_without_parameters_gives_sum_scores(demo_bank, tmp_path):
    demo_bank.parameter_sets.all().delete()
    study = open_study()
    take(study, right=7)
    rows = table(exported(study, tmp_path), "scores")
    assert (rows["n_correct"][0], rows["theta"].isna().all()) == (7, True)
    assert [path.name for path in tmp_path.glob("blocks/*/*")] == ["irw.csv"]


def test_answers_that_no_worker_has_scored_are_in_the_scores(demo_bank, tmp_path, monkeypatch):
    study = mixed_study()
    with monkeypatch.context() as patch:
        patch.setattr(dataset, "score_pending", lambda study: None)
        unscored = exported(study, tmp_path / "unscored")
    assert not Score.objects.exists()
    scored = exported(study, tmp_path / "scored")
    for name in ("scores", "sittings"):
        pd.testing.assert_frame_equal(table(unscored, name), table(scored, name))


def test_people_answer_during_an_export_and_its_files_still_agree(
    transactional_db, demo_bank, tmp_path, monkeypatch
):
    study = open_study()
    take(study)
    slow = Visitor(study).reach_test().answer()
    monkeypatch.setattr(chunks, "_MOST_SITTINGS", 1)

    def answer():
        slow.answer()
        connection.close()

    def meanwhile(*progress):
        thread = threading.Thread(target=answer)
        thread.start()
        thread.join()

    export_folder(study, "real", tmp_path, meanwhile)
    assert slow.sitting.n_trials == 3
    assert list(table(tmp_path, "responses").groupby("participant", sort=False).size()) == [12, 1]
    assert list(table(tmp_path, "scores")["n_items"]) == [12, 1]
    assert list(table(tmp_path, "sittings")["n_trials"]) == [12, 1]


def test_a_file_that_someone_changed_is_never_overwritten(demo_bank, tmp_path):
    study = open_study()
    (tmp_path / "notes.txt").write_text("mine")
    exported(study, exported(study, tmp_path))
    (tmp_path / "methods.txt").write_text("my own words")
    with pytest.raises(InputError, match=r"methods\.txt would be overwritten"):
        exported(study, tmp_path)
    assert (tmp_path / "methods.txt").read_text() == "my own words"
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert not list(tmp_path.glob(".export*"))


def test_the_command_prints_the_counts(demo_bank, tmp_path):
    mixed_study()
    result = CliRunner().invoke(command, ["study", "--out", tmp_path], catch_exceptions=False)
    assert result.stdout == "9 arrived, 6 consented, 4 finished, 3 usable\n"
    assert "excluded was 1 (1 for rapid answers" in (tmp_path / "methods.txt").read_text()
