"""What docs/banks.md says outside its shell blocks."""

import re
import shlex

import pytest

from ninthcell.assessments.domain.banks import read_bank
from ninthcell.assessments.models import Bank
from tests.banks.making import folder, picture
from tests.banks.test_commands import mirror, run  # noqa: F401
from tests.docs.manual import blocks
from tests.shared import REPOSITORY

PAGE = (REPOSITORY / "docs" / "banks.md").read_text("utf-8")
(TABLE,) = blocks("banks", "csv")
IMAGES = {cell: picture(cell) for cell in TABLE.split(",") if cell.endswith(".png")}


def read(path, table):
    return read_bank([folder(path, IMAGES | {"items.csv": table}) / "items.csv"])


def test_the_commands_in_the_text(db, tmp_path, mirror):  # noqa: F811
    folder(tmp_path / "lab", IMAGES | {"items.csv": TABLE})
    for line in dict.fromkeys(re.findall(r"`ninthcell bank ([^`]+)`", PAGE)):
        words = [tmp_path / "lab" if word == "PATH…" else word for word in shlex.split(line)]
        assert run(*words, input="y\n").exit_code == 0
    sizes = {bank.name: bank.items.count() for bank in Bank.objects.all()}
    assert sizes == {"generated": 64 * 3 + 3, "mars-ib": 5, "N": 2}


def test_the_example_table(tmp_path):
    draft = read(tmp_path, TABLE)
    practice, item = draft.items
    assert (practice.practice, len(practice.options)) == (True, 2)
    assert (item.family, item.features) == ("rotation", {"n_rules": 2})
    assert item.options[item.key].data == picture("img/a3.png")
    assert draft.parameters.iloc[0].tolist() == ["A1", 1.4, -0.5, 0.33, 0]


@pytest.mark.parametrize("column", ["item_id", "matrix", "key", "family"])
def test_the_other_names_of_a_column(tmp_path, column):
    (others,) = re.findall(rf"^\| `{column}`[^|]*\|([^|]+)\|", PAGE, re.MULTILINE)
    renamed = [TABLE.replace(column, name) for name in re.findall(r"`(\w+)`", others)]
    assert len(renamed) == 2
    for table in renamed:
        assert read(tmp_path, table).items == read(tmp_path, TABLE).items
