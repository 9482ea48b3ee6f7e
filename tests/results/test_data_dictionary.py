"""After changing a field, run this file with UPDATE_DOCS=1 to rewrite the page's tables."""

import os

from ninthcell.assessments.domain.exports import fields
from tests.shared import REPOSITORY

TABLES = [table for table in vars(fields).values() if isinstance(table, fields.Table)]
PAGE = REPOSITORY / "docs" / "data-dictionary.md"


def section(table):
    lines = [f"## {table.name}\n", f"Each row is {table.rows}.\n"]
    if table is fields.PRACTICE:
        return "\n".join([*lines, "The columns are those of [responses](#responses).\n"])
    lines.append("| Column | Type | Meaning |\n|---|---|---|")
    for name, kind, description, unit in table.fields:
        if name not in fields.PLAUSIBLE_VALUES[1:]:
            last = f" to `{fields.PLAUSIBLE_VALUES[-1]}`" if name == "pv1" else ""
            lines.append(f"| `{name}`{last} | {kind}{unit and ', '}{unit} | {description} |")
    return "\n".join(lines) + "\n"


def test_the_page_lists_every_field_as_it_is_declared():
    expected = "\n".join(map(section, TABLES))
    introduction = PAGE.read_text().partition("## responses")[0]
    if os.environ.get("UPDATE_DOCS"):
        PAGE.write_text(introduction + expected)
    assert PAGE.read_text() == introduction + expected


def test_every_declared_field_is_in_some_file():
    assert {name for table in TABLES for name in table.columns} == set(fields.FIELDS)
