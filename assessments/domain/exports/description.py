"""The files that explain an export: Psych-DS metadata, codebook, read-me and study file."""

import json

import pandas as pd
from django.utils import timezone

from ninthcell import __version__
from ninthcell.assessments.domain.exports.fields import Table
from ninthcell.assessments.domain.exports.items import BlockItems
from ninthcell.assessments.domain.spec import StudySpec, from_data, to_data, to_toml
from ninthcell.assessments.models import Sitting
from ninthcell.scoring.writing import csv_chunks

SIMULATED = "These people are simulated. Nothing here is a real result."

OTHER_FILES = {
    "codebook.csv": "Every column of every file",
    "dataset_description.json": "Psych-DS metadata",
    "methods.txt": "A methods paragraph with this study's counts",
    "study.toml": "The design, without completion codes, return addresses or contact",
    "score.R": "Gives theta again from R's mirt: `Rscript score.R blocks/NAME`",
    "SHA256SUMS": "Checksums: `sha256sum -c SHA256SUMS`",
}


def dataset_description(spec: StudySpec, files: dict[str, Table], notes: list[str]) -> bytes:
    in_data = [table for path, table in files.items() if path.startswith("data/")]
    fields = {field.name: field for table in in_data for field in table.fields}
    description = {
        "@context": "https://schema.org",
        "@type": "Dataset",
        "name": spec.title,
        "description": " ".join([f"Matrix reasoning data from Ninthcell {__version__}.", *notes]),
        "dateCreated": timezone.now().date().isoformat(),
        "variableMeasured": [
            {"@type": "PropertyValue", "name": field.name, "description": field.description}
            | ({"unitText": field.unit} if field.unit else {})
            for field in fields.values()
        ],
    }
    return json.dumps(description, indent=2, ensure_ascii=False).encode() + b"\n"


def codebook(files: dict[str, Table]) -> bytes:
    rows = [
        (path, field.name, field.type, field.unit, field.description)
        for path, table in files.items()
        for field in table.fields
    ]
    columns = ["file", "column", "type", "unit", "description"]
    return b"".join(csv_chunks(pd.DataFrame(rows, columns=columns)))


def read_me(
    name: str, files: dict[str, Table], blocks: list[BlockItems], notes: list[str]
) -> bytes:
    banks = {block.pinned.bank for block in blocks}
    lines = [
        f"# Data of the study {name}\n",
        *(f"**{note}**\n" for note in notes),
        "Nobody is left out: filter on `usable` before analysing. Files are UTF-8, times are UTC, "
        "and a blank is a missing value. Text that a spreadsheet would run as a formula has an "
        "apostrophe in front.\n",
        "| File | Content |\n|---|---|",
        *(f"| `{path}` | Each row is {table.rows} |" for path, table in files.items()),
        *(f"| `{path}` | {content} |" for path, content in OTHER_FILES.items()),
        "\n## Item banks\n",
        *sorted(f"- {bank.name}: {bank.credit} {bank.licence}" for bank in banks),
    ]
    return "\n".join(lines).encode() + b"\n"


def notes_for(kind: str, cautions: list[str]) -> list[str]:
    return cautions if kind == Sitting.Kind.REAL else [SIMULATED, *cautions]


def public_study_file(spec: StudySpec) -> bytes:
    """A code earns a payment, and SONA's return address holds the token that grants credit."""
    data = to_data(spec)
    data["contact"] = ""
    for table in (data["recruitment"], *data["waves"]):
        for key, value in table.items():
            if key.endswith(("_code", "_url")) and value:
                table[key] = "https://example.org/removed" if key.endswith("_url") else ""
    return to_toml(from_data(data)).encode()
