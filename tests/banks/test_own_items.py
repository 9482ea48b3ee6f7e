import io

import pandas as pd
import pytest

from ninthcell.assessments.domain.banks import read_bank
from ninthcell.scoring.errors import InputError
from tests.banks.making import archive, by_id, folder, picture

IMAGES = {f"img/{name}.png": picture(name) for name in ("m1", "m2", "m3", *"abcdefghi")}
TABLE = (
    "item_id,matrix,option_1,option_2,option_3,key,family,practice,rules,code,alpha,beta\n"
    "007,img/m1.png,img/a.png,img/b.png,img/c.png,3,rows,0,2,01,1.5,-0.5\n"
    "=B2,img/m2.png,img/d.png,img/e.png,,A,NA,no,,02,,\n"
    "warm-up,img/m3.png,img/a.png,img/f.png,,2,,yes,1,03,1,0\n"
)


def read(tmp_path, table=TABLE, more=None, **options):
    files = IMAGES | {"items.csv": table} | (more or {})
    return read_bank([folder(tmp_path / "lab", files)], **options)


def test_a_table_gives_items_features_and_parameters(tmp_path):
    draft = read(tmp_path, licence="CC BY 4.0")
    first, second, practice = draft.items
    assert [(i.item_id, i.family, i.key, len(i.options), i.practice) for i in draft.items] == [
        ("007", "rows", 2, 3, False),
        ("=B2", "=B2", 0, 2, False),
        ("warm-up", "warm-up", 1, 2, True),
    ]
    assert (first.matrix.data, first.options[first.key].data) == (picture("m1"), picture("c"))
    assert practice.options[practice.key].data == picture("f")
    assert (first.features, second.features) == ({"rules": 2, "code": "01"}, {"code": "02"})
    assert draft.parameters.to_dict("records") == [
        {"item_id": "007", "alpha": 1.5, "beta": -0.5, "gamma": 0, "psi": 0}
    ]
    assert (draft.kind, draft.licence, draft.caveat) == ("table", "CC BY 4.0", "")


def test_a_table_by_itself_in_an_archive_or_beside_one_gives_the_same(tmp_path):
    expected = read(tmp_path).items
    alone = folder(tmp_path / "alone", {"items.csv": TABLE}) / "items.csv"
    nested = {f"test/{name}": data for name, data in (IMAGES | {"items.csv": TABLE}).items()}
    assert read_bank([tmp_path / "lab" / "items.csv"]).items == expected
    assert read_bank([archive(tmp_path / "all.zip", nested)]).items == expected
    assert read_bank([alone, archive(tmp_path / "images.tgz", IMAGES)]).items == expected


def test_tables_as_people_save_them(tmp_path):
    expected = read(tmp_path / "clean")
    typed = TABLE.replace(",", ";").replace("1.5;-0.5", "1,5;-0,5").replace("img/", "IMG\\")
    typed = "Our items\n\n" + typed.replace("option_", "Option ").replace("key", "Answer")
    workbook = io.BytesIO()
    cells = pd.read_csv(io.StringIO(TABLE.replace("=B2", "B2")), dtype=str, keep_default_na=False)
    cells.to_excel(workbook, index=False)
    from_text = read(tmp_path / "typed", typed.encode("utf-8-sig"))
    from_excel = read_bank([folder(tmp_path / "x", IMAGES | {"items.xlsx": workbook.getvalue()})])
    assert from_text.items == expected.items
    assert from_excel.items[::2] == expected.items[::2]
    assert from_text.parameters.equals(expected.parameters)


def test_eight_options_and_no_parameters(tmp_path):
    header = ",".join(f"option_{letter}" for letter in "abcdefgh")
    row = ",".join(f"{letter}.png" for letter in "abcdefgh")
    draft = read(tmp_path, f"item,image,{header},key\n1,m1.png,{row},8\n")
    assert draft.items[0].options[draft.items[0].key].data == picture("h")
    assert draft.parameters is None
    with pytest.raises(InputError, match="2 to 8 columns of options"):
        read(tmp_path, f"item,image,{header},option_i,key\n1,m1.png,{row},i.png,8\n")


def test_parameters_in_a_file_of_their_own_and_another_convention(tmp_path):
    table = "id,matrix,option_1,option_2,key\nq,m1.png,a.png,b.png,1\n"
    draft = read(tmp_path, table, {"catr.csv": "item,a,b,c\nq,2,0.5,0.2\n"}, scaling=1.702)
    assert draft.parameters.iloc[0].tolist() == ["q", 3.404, 1.702, 0.2, 0]
    assert by_id(draft)["q"].features == {}
    with pytest.raises(InputError, match="items that the table of items lacks: z"):
        read(tmp_path, table, {"catr.csv": "item,a,b\nz,2,0.5\n"})


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (",3,rows", ",0,rows", "row 2: key is '0', but .* from 1 to 3"),
        (",A,NA", ",3,NA", "row 3: key is '3', but .* from 1 to 2"),
        (",A,NA", ",,NA", "row 3: key is empty"),
        ("=B2", "007", "row 3: item_id is '007', as in an earlier row"),
        ("=B2", "x" * 101, "row 3: .* over 100 characters"),
        ("img/b.png", "", "row 2: option_2 is empty"),
        ("img/e.png", "", "row 3: option_2 is empty"),
        ("img/e.png", "img/lost.png", r"missing: img/lost.png \(row 3\)"),
        ("img/e.png", "img/d.png", "row 3: the answer and another option are the same image"),
        ("img/m1.png", "../m1.png", "row 2: '../m1.png' is outside the table's folder"),
        ("img/m1.png", "C:\\m1.png", "row 2: .* is outside the table's folder"),
        ("option_2", "option_4", "without a gap"),
        (",key,", ",solution,", "no column named key"),
        ("1.5,-0.5", "1.5,", "row 2: beta is empty"),
        (",beta", ",b", "more than one convention"),
    ],
)
def test_a_fault_is_named_with_its_row(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=f"lab/items.csv.*{cause}"):
        read(tmp_path, TABLE.replace(old, new))


def test_a_name_that_fits_two_files_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"'m1\.png' could be any of"):
        read(tmp_path, TABLE.replace("img/m1", "m1"), {"old/m1.png": picture("old")})


def test_images_chosen_without_their_folder_are_found_unless_that_could_mix_them_up(tmp_path):
    def loose(name, table):
        files = {path.removeprefix("img/"): data for path, data in IMAGES.items()}
        return read_bank(folder(tmp_path / name, files | {"items.csv": table}).iterdir())

    assert loose("one", TABLE).items == read(tmp_path).items
    with pytest.raises(InputError, match=r"missing: .*other/m1\.png"):
        loose("two", TABLE.replace("img/m2", "other/m1"))


def test_a_zip_from_a_mac_keeps_its_accents(tmp_path):
    table = TABLE.replace("m1", "mé")
    files = IMAGES | {"items.csv": table, "img/m###.png": picture("m1")}
    zipped = archive(tmp_path / "all.zip", files)
    zipped.write_bytes(zipped.read_bytes().replace(b"m###", "me\u0301".encode()))
    assert read_bank([zipped]).items == read(tmp_path).items


def test_a_table_in_an_archive_reads_nothing_from_disk(tmp_path):
    folder(tmp_path, IMAGES)
    with pytest.raises(InputError, match="missing"):
        read_bank([archive(tmp_path / "upload.zip", {"items.csv": TABLE})])


def test_two_tables_or_none_are_explained(tmp_path):
    with pytest.raises(InputError, match=r"copy\.csv, lab/items\.csv is a table of items"):
        read(tmp_path, more={"copy.csv": TABLE})
    with pytest.raises(InputError, match=r"Found no test items.*columns of .* are who, when"):
        read(tmp_path / "other", "who,when\nme,now\n")


def test_folders_of_one_name_are_not_mixed_up(tmp_path):
    folder(tmp_path, {"new/lab/items.csv": TABLE})
    for parent in ("old", "new"):
        folder(tmp_path / parent / "lab", IMAGES)
    with pytest.raises(InputError, match="could be any of"):
        read_bank([tmp_path / "old" / "lab", tmp_path / "new" / "lab"])


def test_a_missing_text_feature_is_no_level_but_none_is(tmp_path):
    draft = read(
        tmp_path, TABLE.replace(",01,", ",NA,").replace(",02,", ",None,").replace("03", "x")
    )
    assert [item.features.get("code") for item in draft.items] == [None, "None", "x"]


def test_a_family_is_one_in_any_letter_case(tmp_path):
    draft = read(tmp_path, TABLE.replace(",NA,", ",Rows,"))
    assert [item.family for item in draft.items] == ["rows", "rows", "warm-up"]
