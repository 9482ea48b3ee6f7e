"""Writing a whole export into an empty folder, in one pass over one snapshot."""

import re
from collections.abc import Iterable
from importlib.resources import files as package_files
from pathlib import Path

import pandas as pd

from ninthcell.assessments.domain.cautions import cautions
from ninthcell.assessments.domain.exports import description, fields, rows
from ninthcell.assessments.domain.exports.chunks import Chunk, id_chunks, read_chunk
from ninthcell.assessments.domain.exports.fields import Table
from ninthcell.assessments.domain.exports.items import BlockItems, block_items
from ninthcell.assessments.domain.exports.methods import methods_paragraph
from ninthcell.assessments.domain.exports.tally import Tally
from ninthcell.assessments.domain.scores import score_pending
from ninthcell.assessments.domain.snapshot import snapshot
from ninthcell.assessments.domain.spec import Questionnaire
from ninthcell.assessments.domain.studies import spec_of
from ninthcell.assessments.models import Sitting, Study
from ninthcell.scoring.parameters import to_catr, to_mirt
from ninthcell.scoring.progress import Progress
from ninthcell.scoring.writing import csv_header


def write_dataset(study: Study, kind: str, folder: Path, progress: Progress) -> Tally:
    score_pending(study)
    with snapshot():
        study = Study.objects.get(pk=study.pk)
        sittings = study.sittings.filter(kind=kind)
        dataset, total = _Dataset(study, kind, folder), sittings.count()
        for ids in id_chunks(sittings):
            dataset.add(read_chunk(study, ids))
            progress("Exporting", dataset.tally.total("arrived"), total)
        dataset.describe(description.notes_for(kind, cautions(study)))
    return dataset.tally


def data_path(study: Study, kind: str, table: Table) -> str:
    # Psych-DS allows only letters and digits in a value.
    name = re.sub(r"[^A-Za-z0-9]", "", study.name) or "x"
    of_kind = "" if kind == Sitting.Kind.REAL else f"_kind-{kind}"
    return f"data/study-{name}{of_kind}_table-{table.name}_data.csv"


class _Dataset:
    def __init__(self, study: Study, kind: str, folder: Path) -> None:
        self.study, self.kind, self.folder = study, kind, folder
        self.spec = spec_of(study)
        self.blocks = block_items(study, self.spec)
        self.tally = Tally()
        self.files: dict[str, Table] = {}
        asked = [block for block in self.spec.blocks if isinstance(block, Questionnaire)]
        self.questionnaires = fields.questionnaires_table(asked) if asked else None
        for table in (fields.RESPONSES, fields.SCORES, fields.SITTINGS, fields.PRACTICE):
            self._begin(table)
        if self.questionnaires:
            self._begin(self.questionnaires)
        self._whole(fields.ITEMS, pd.concat(block.table for block in self.blocks))
        if known := [block.parameters for block in self.blocks if len(block.parameters)]:
            self._whole(fields.PARAMETERS, pd.concat(known).drop_duplicates("item_id"))
        for block in self.blocks:
            self._begin_block(block)

    def add(self, chunk: Chunk) -> None:
        self.tally.add(chunk.sittings)
        self._append(fields.SITTINGS, rows.sitting_rows(chunk))
        trials = rows.trial_rows(chunk, self.blocks)
        self._append(fields.PRACTICE, trials[trials["practice"]])
        trials = trials[~trials["practice"]]
        self._append(fields.RESPONSES, trials)
        if self.questionnaires:
            self._append(self.questionnaires, rows.questionnaire_rows(chunk, self.questionnaires))
        people = chunk.consented
        for number, block in enumerate(self.blocks):
            in_block = trials[trials["block"] == block.name]
            scored = rows.behind_theta(people, block, in_block)
            self._append(fields.SCORES, rows.score_rows(chunk, self.blocks, number, scored))
            self._append(fields.IRW, rows.irw_rows(in_block), block)
            if len(block.parameters):
                self._write(self._path(fields.WIDE, block), rows.wide_csv(people, scored))

    def describe(self, notes: list[str]) -> None:
        spec, files = self.spec, self.files
        methods = methods_paragraph(spec, self.blocks, self.tally, self.kind)
        contents = {
            "README.md": description.read_me(self.study.name, files, self.blocks, notes),
            "codebook.csv": description.codebook(files),
            "dataset_description.json": description.dataset_description(spec, files, notes),
            "methods.txt": "\n\n".join([methods, *notes]).encode() + b"\n",
            "study.toml": description.public_study_file(spec),
            "score.R": package_files(__package__).joinpath("score.R").read_bytes(),
        }
        for path, content in contents.items():
            self._write(path, [content])

    def _begin_block(self, block: BlockItems) -> None:
        self._begin(fields.IRW, block)
        if block.parameters.empty:
            return
        self._begin(fields.WIDE, block, block.items.ids)
        for table, convert in ((fields.MIRT, to_mirt), (fields.CATR, to_catr)):
            converted = convert(block.parameters).set_index(block.parameters.index)
            self._whole(table, converted.combine_first(block.parameters), block)

    def _path(self, table: Table, block: BlockItems | None) -> str:
        if block:
            return f"blocks/{block.name}/{table.name}.csv"
        return data_path(self.study, self.kind, table)

    def _begin(
        self, table: Table, block: BlockItems | None = None, more_columns: Iterable[str] = ()
    ) -> None:
        path = self._path(table, block)
        self.files[path] = table
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        self._write(path, [csv_header([*table.columns, *more_columns])])

    def _whole(self, table: Table, frame: pd.DataFrame, block: BlockItems | None = None) -> None:
        self._begin(table, block)
        self._append(table, frame, block)

    def _append(self, table: Table, frame: pd.DataFrame, block: BlockItems | None = None) -> None:
        self._write(self._path(table, block), [rows.to_csv(table, frame)])

    def _write(self, path: str, parts: Iterable[bytes]) -> None:
        with (self.folder / path).open("ab") as file:
            file.writelines(parts)
