import json
import zipfile

import pandas as pd
import pytest

from ninthcell.assessments.domain.banks import mars_sources, read_bank
from ninthcell.scoring.errors import InputError
from tests.banks.making import STATS, archive, by_id, folder, mars_files, picture, practice_files
from tests.shared import shared

RED = (232, 48, 12)


def test_the_published_files_give_every_clone_its_own_images_and_parameters():
    images, stats = shared("mars-ib/images-original-colours.zip"), shared("mars-ib/stats.csv")
    draft = read_bank([images, stats, shared("mars-ib/practice.tar.gz")])
    items, published = by_id(draft), pd.read_csv(stats)
    assert len(items) == 483
    with zipfile.ZipFile(images) as source:
        for row in published.itertuples():
            item = items[str(row.item_id)]
            assert item.matrix.data == source.read(f"images/{row.item}_M_ss{row.shape_set}.avif")
            answer = f"images/{row.item}_T1_ss{row.shape_set}_{row.distractor}.avif"
            assert item.options[item.key] == ("image/avif", source.read(answer))
            assert item.family == str(row.item)
            assert item.features == {
                "template": row.item,
                "distractor": row.distractor,
                "shape_set": row.shape_set,
                "n_elements": row.n_elements,
                "n_rules": row.n_rules,
            }
    assert draft.parameters["item_id"].tolist() == published["item_id"].astype(str).tolist()
    assert draft.parameters[["alpha", "beta"]].equals(published[["alpha", "beta"]])
    assert items["1/md/2"].features == {"template": 1, "distractor": "md", "shape_set": 2}
    assert [item.matrix.media_type for item in draft.items if item.practice] == ["image/png"] * 3
    assert "non-commercial" in draft.licence
    assert draft.colour_set == "not set 3"
    assert "calibrated" in draft.caveat


def test_the_set_3_sample_is_recognised_and_its_lossless_copies_are_kept():
    draft = read_bank([shared("mars-ib/images-set3-sample.tar.gz")])
    assert list(by_id(draft)) == [f"{n}/pd/1" for n in (1, 2, 3, 4, 5, 7)]
    # These PNG files are named .jpeg.
    assert {image.media_type for i in draft.items for image in (i.matrix, *i.options)} == {
        "image/png"
    }
    assert (draft.colour_set, draft.caveat) == ("set 3 (recognised by its colours)", "")
    assert draft.parameters is None


@pytest.mark.parametrize(
    ("naming", "kind"),
    [
        ("{}.png", "PNG"),
        ("is3/mars_{}.webp", "WEBP"),
        ("is3/tf2/tf2_{}.jpeg", "JPEG"),
        ("My Images/{}.JPG", "JPEG"),
        ("images/{}.avif", "AVIF"),
    ],
)
@pytest.mark.parametrize("packing", ["folder", "all.zip", "all.tar.gz", "all.tar"])
def test_every_naming_and_packing(tmp_path, naming, kind, packing):
    files = mars_files(naming, kind=kind) | {"stats.csv": STATS, "notes.csv": "who,when\nme,now\n"}
    files |= {f"__MACOSX/{naming.format('9_M_ss1')}": "fork", "._stats.csv": "fork"}
    draft = read_bank([(folder if packing == "folder" else archive)(tmp_path / packing, files)])
    items = by_id(draft)
    assert list(items) == ["1/md/3", "1", "2", "3"]
    assert (items["2"].family, items["3"].family) == ("6", "60")
    expected = [files[naming.format(f"6_T{n}_ss1_pd")] for n in (1, 2, 3, 4)]
    assert [option.data for option in items["2"].options] == expected
    assert draft.parameters["beta"].tolist() == [-1.1, -2.4, 0.5]


@pytest.mark.parametrize("matrix", ["training/1_M.png", "practice/pt1_M1.png"])
def test_practice_items_under_both_namings(tmp_path, matrix):
    options = {f"{matrix.rpartition('_')[0]}_T{n}.png": picture(str(n)) for n in (1, 2, 3, 4)}
    illustration = {"practice/p1_M1.png": picture("x"), "practice/p1_T1.png": picture("y")}
    files = mars_files() | options | illustration | {matrix: picture("m")}
    (item,) = [item for item in read_bank([folder(tmp_path, files)]).items if item.practice]
    assert item in read_bank(tmp_path / name for name in files).items
    assert (item.matrix.data, item.options[item.key].data) == (picture("m"), picture("1"))


def test_archives_inside_a_folder_are_opened(tmp_path):
    archive(tmp_path / "is3.tar.gz", mars_files())
    archive(tmp_path / "practice.zip", practice_files())
    assert len(read_bank([tmp_path]).items) == 5


@pytest.mark.parametrize(
    ("lost", "named"),
    [
        ("6_T3_ss1_pd", "1 image is missing.*: 6_T3_ss1_pd."),
        ("6_M_ss1", "1 image is missing.*: 6_M_ss1."),
        ("60_", "5 images are missing.*60_M_ss2, 60_T1_ss2_pd"),
        ("1_T", "1_T1–4_ss3"),
        ("practice/pt1_T4", "pt1_T4"),
    ],
)
def test_a_missing_image_is_named(tmp_path, lost, named):
    files = mars_files() | practice_files() | {"stats.csv": STATS}
    folder(tmp_path, {name: data for name, data in files.items() if not name.startswith(lost)})
    with pytest.raises(InputError, match=named):
        read_bank([tmp_path])


def test_an_answer_that_is_also_a_distractor_is_refused(tmp_path):
    folder(tmp_path, mars_files() | {"6_T3_ss1_pd.png": picture("6_T1_ss1_pd")})
    with pytest.raises(InputError, match=r"6_T1_ss1_pd\.png and another option are the same"):
        read_bank([tmp_path])


def test_the_layout_that_the_calibration_study_loaded(tmp_path, monkeypatch):
    """Its raw files name the images that people saw, and responses.csv their clones."""
    answers = pd.read_csv(shared("mars-calibration/responses.csv")).set_index(["subject", "item"])
    seen = {
        str(answers.loc[(path.stem, trial["item"]), "item_id"]): trial
        for path in sorted(shared("jspsych").glob("*.json"))
        for trial in json.loads(path.read_text())
        if trial["trial_type"] == "mars" and trial["item_set"] == 3
    }
    names = {}
    for item_id, trial in seen.items():
        matrix = trial["puzzle"].removeprefix("../static/img/")
        option = matrix.replace("_M_", "_T{}_").replace(".jpeg", f"_{trial['distractor']}.jpeg")
        names[item_id] = [matrix, *map(option.format, (1, 2, 3, 4))]
    files = {name: picture(name, "JPEG") for five in names.values() for name in five}
    strays = {f"is3/tf1/tf1_{name}.jpeg": picture(name) for name in ("1_M_ss3", "2_T1_ss1_md")}
    stats = pd.read_csv(shared("mars-ib/stats.csv"), dtype=str)
    stats[stats["item_id"].isin(seen)].to_csv(tmp_path / "stats.csv", index=False)
    given = [archive(tmp_path / "is3.tar.gz", files | strays), tmp_path / "stats.csv"]
    with pytest.raises(InputError, match="missing"):
        read_bank(given)
    monkeypatch.setattr(mars_sources.Pinned, "matches", lambda *_: True)
    items = by_id(read_bank(given))
    assert len(items) == len(seen) > 200
    for item_id, (matrix, answer, *_) in names.items():
        item = items[item_id]
        assert (item.matrix.data, item.options[item.key].data) == (files[matrix], files[answer])


def test_two_colourings_of_one_image_are_refused(tmp_path):
    folder(tmp_path, mars_files("a/{}.png") | mars_files("b/{}.png", colour=RED))
    with pytest.raises(InputError, match=r"a/.* and .*b/.* are different pictures"):
        read_bank([tmp_path])


def test_a_folder_named_is3_proves_nothing(tmp_path):
    draft = read_bank([folder(tmp_path, mars_files("is3/tf1/tf1_{}.png", colour=RED))])
    assert draft.colour_set == "not set 3"
    assert draft.caveat.startswith("These images are not")


def test_one_matrix_of_another_colouring_is_enough_for_a_caveat(tmp_path):
    draft = read_bank([folder(tmp_path, mars_files() | {"6_M_ss1.png": picture("m", colour=RED)})])
    assert draft.colour_set == "mixed"
    assert draft.caveat.startswith("1 of 3 matrices")


@pytest.mark.parametrize(
    ("stats", "cause"),
    [
        (STATS.replace(",pd,2", ",xd,2"), "row 4: distractor is 'xd'"),
        (STATS.replace(",pd,1", ",md,1"), "row 3: the clone 6/md/1 is in an earlier row"),
        (STATS.replace("shape_set", "shapes"), "no column named shape_set"),
        (STATS.replace("beta,alpha,gamma", "x,y,z"), "needs a slope and a location"),
    ],
)
def test_a_faulty_parameter_file_is_never_dropped_in_silence(tmp_path, stats, cause):
    folder(tmp_path, mars_files("images/{}.png") | {"stats.csv": stats})
    with pytest.raises(InputError, match=cause):
        read_bank([tmp_path / "images", tmp_path / "stats.csv"])


def test_the_pins_are_those_of_the_published_files():
    assert mars_sources.PARAMETERS.matches(shared("mars-ib/stats.csv"))
    assert mars_sources.PRACTICE.matches(shared("mars-ib/practice.tar.gz"))
    assert not mars_sources.SET_3.matches(shared("mars-ib/images-set3-sample.tar.gz"))
