"""From a chunk of stored data to the rows of each exported table."""

import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ninthcell.assessments.domain.exports.chunks import Chunk
from ninthcell.assessments.domain.exports.fields import PLAUSIBLE_VALUES, Table
from ninthcell.assessments.domain.exports.items import BlockItems, forms_taken
from ninthcell.assessments.domain.frames import among, read_frame
from ninthcell.assessments.models import AnswerSheet, Response
from ninthcell.scoring import eap
from ninthcell.scoring.trials import Trials
from ninthcell.scoring.writing import csv_rows

_FROM_ONE = str.maketrans("01234567", "12345678")
_WIDE_CELLS = 2_000_000
# A shorter id, such as SONA's, could be part of an honest answer.
_SHORTEST_HIDDEN_ID = 8


def to_csv(table: Table, frame: pd.DataFrame) -> bytes:
    times = {field.name: _iso(frame[field.name]) for field in table.fields if field.type == "time"}
    return csv_rows(frame[table.columns].assign(**times))


def _iso(times: pd.Series) -> Any:
    # Several times faster than strftime.
    text = pc.utf8_replace_slice(pa.array(times, pa.timestamp("us")).cast(pa.string()), 10, 11, "T")
    return pd.arrays.ArrowExtensionArray(pc.binary_join_element_wise(text, "Z", ""))


def sitting_rows(chunk: Chunk) -> pd.DataFrame:
    """Of people who gave no consent, only what counts them is kept."""
    sittings = chunk.sittings
    return sittings.assign(arrived_at=sittings["arrived_at"].mask(sittings["consented_at"].isna()))


def trial_rows(chunk: Chunk, blocks: list[BlockItems]) -> pd.DataFrame:
    """Practice and test trials. `item_pk` and `sitting_id` remain for the other tables."""
    stored = chunk.responses
    people = chunk.sittings[["participant", "wave", "usable"]].loc[stored["sitting_id"].to_numpy()]
    columns = ["item_id", "family", "alpha"]
    items = pd.concat({block.name: block.table[columns] for block in blocks})
    items["has_parameters"] = items.pop("alpha").notna()
    shown = items.loc[pd.MultiIndex.from_frame(stored[["block", "item_id"]])]
    codes, orders = pd.factorize(stored["option_order"])
    return stored.assign(
        **{str(name): column.array for part in (people, shown) for name, column in part.items()},
        item_pk=stored["item_id"],
        rt=(stored["rt_ms"].astype(float) / 1000).round(9),
        choice=stored["choice"] + 1,
        position=stored["position"] + 1,
        option_order=pd.array([o.translate(_FROM_ONE) for o in orders], "string").take(codes),
    )


def irw_rows(trials: pd.DataFrame) -> pd.DataFrame:
    given = trials[trials["correct"].notna()]
    return given.assign(
        id=given["participant"],
        item=given["item_id"],
        resp=given["correct"],
        date=given["received_at"].astype("int64[pyarrow]") // 10**6,
        item_family=given["family"],
        trial_number=given["trial"],
        trial_timed_out=given["outcome"] == Response.Outcome.TIMED_OUT.value,
        trial_usable=given["usable"],
    )


def behind_theta(people: pd.DataFrame, block: BlockItems, trials: pd.DataFrame) -> Trials:
    """The block's trials that are scored and have parameters."""
    item = block.parameters.index.get_indexer(pd.Index(trials["item_pk"].to_numpy(int)))
    kept = (item >= 0) & trials["scored"].to_numpy(bool)
    never = np.zeros(kept.sum(), dtype=bool)
    return Trials(
        people=tuple(people["participant"].tolist()),
        item_ids=block.items.ids,
        person=np.searchsorted(people.index, trials["sitting_id"].to_numpy(int)[kept]),
        item=item[kept],
        correct=trials["correct"].to_numpy(bool, na_value=False)[kept],
        timed_out=never,
        fault=never,
        small_window=never,
        rt=np.full(len(never), np.nan),
    )


def score_rows(chunk: Chunk, blocks: list[BlockItems], number: int, trials: Trials) -> pd.DataFrame:
    """The scores in `blocks[number]`, whose `behind_theta` is `trials`."""
    block, people = blocks[number], chunk.consented
    stored = chunk.scores[chunk.scores["block"] == block.name]
    rows = people.join(stored.set_index(stored["sitting_id"].to_numpy(int)))
    draws = np.full((len(people), len(PLAUSIBLE_VALUES)), np.nan)
    if len(trials.person):
        # The same data gives the same draws, and no two chunks or blocks share theirs.
        seed = int(people.index[0]) * len(blocks) + number
        draws = eap.plausible_values(trials, block.items, len(PLAUSIBLE_VALUES), seed=seed)
    version = block.pinned.parameter_set
    return rows.fillna({"n_items": 0, "n_correct": 0, "provisional": False}).assign(
        **dict(zip(PLAUSIBLE_VALUES, draws.T.round(6), strict=True)),
        block=block.name,
        form=forms_taken(blocks, block, people["form"]),
        percentile=eap.percentile(rows["theta"].to_numpy(float, na_value=np.nan)).round(4),
        bank=block.pinned.bank.name,
        parameter_version=version.version if version else None,
    )


def wide_csv(people: pd.DataFrame, trials: Trials) -> Iterator[bytes]:
    """Mostly empty cells, so they are written as bytes and never become a DataFrame."""
    rows, person = np.unique(trials.person, return_inverse=True)
    starts = csv_rows(people[["participant", "wave"]].iloc[rows]).splitlines()
    step = max(1, _WIDE_CELLS // max(1, len(trials.item_ids)))
    for first in range(0, len(rows), step):
        part, inside = starts[first : first + step], (person >= first) & (person < first + step)
        cells = np.zeros((len(part), 2 * len(trials.item_ids)), dtype=np.uint8)
        cells[:, ::2] = ord(",")
        marks = ord("0") + trials.correct[inside]
        cells[person[inside] - first, 2 * trials.item[inside] + 1] = marks
        lines = (start + row.tobytes() + b"\n" for start, row in zip(part, cells, strict=True))
        yield b"".join(lines).translate(None, b"\0")


def questionnaire_rows(chunk: Chunk, table: Table) -> pd.DataFrame:
    people = chunk.consented
    sheets = read_frame(
        AnswerSheet.objects.filter(among("sitting_id", chunk.sittings.index.tolist())),
        *("sitting_id", "block", "answers", "total", "failed_checks", "served_at", "received_at"),
        *("sitting__recruiter_id", "sitting__submission_id"),
    )
    spent = (sheets.pop("received_at") - sheets.pop("served_at")).dt.total_seconds().round(3)
    cells: dict[int, dict[str, object]] = {pk: {} for pk in people.index}
    for pk, block, answers, total, failed, *ids, seconds in zip(
        *(column.tolist() for _, column in sheets.items()), spent.tolist(), strict=True
    ):
        cells[pk] |= {
            **{f"{block}.{k}": _hide(ids, v) for k, v in json.loads(answers).items()},
            f"total_{block}": total,
            f"failed_checks_{block}": failed,
            f"seconds_{block}": seconds,
        }
    rows = pd.DataFrame(list(cells.values()), people.index, table.columns, dtype=object)
    return rows.assign(participant=people["participant"], wave=people["wave"])


def _hide(ids: list[str], answer: object) -> object:
    """People are often asked to type their id, or sign a comment with it."""
    if not isinstance(answer, str):
        return answer
    for own in sorted(ids, key=len, reverse=True):
        if len(own) >= _SHORTEST_HIDDEN_ID and own.casefold() in answer.casefold():
            answer = re.sub(re.escape(own), "[recruiter id]", answer, flags=re.IGNORECASE)
    return answer
