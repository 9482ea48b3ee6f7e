"""Raw jsPsych files of the MaRs-IB, one for each participant and named after them."""

import codecs
import math
import re
from pathlib import Path

import msgspec
import numpy as np

from ninthcell.scoring.errors import InputError
from ninthcell.scoring.irt import Floats
from ninthcell.scoring.progress import Progress
from ninthcell.scoring.trials import Trials

MOST_FILE_BYTES = 64 * 2**20

_MATRIX_NAME = re.compile(r"(\d+)_M_ss(\d)")


class _Event(msgspec.Struct):
    trial_type: str = ""


class _Puzzle(msgspec.Struct):
    """What the `mars` plugin records. Practice trials have no distractor type."""

    accuracy: bool | float | None
    rt: float | None
    puzzle: str = ""
    item_set: int | str | None = None
    item: int | str | None = None
    shape_set: int | str | None = None
    distractor: str | None = None
    minimum_resolution: bool | float | None = None
    all_loaded: bool | float | None = None
    browser_interactions: float | None = None


def clone_name(template: object, distractor: object, shape_set: object) -> str:
    """How a MaRs-IB clone is named where a file gives no item id: `22/pd/3`."""
    return f"{template}/{distractor}/{shape_set}"


def departures(browser_interactions: Floats) -> Floats:
    """Focus losses in each trial, from jsPsych's count, where leaving and coming back are two."""
    return np.ceil(np.nan_to_num(browser_interactions) / 2)


def read_jspsych(path: Path, progress: Progress) -> tuple[Trials, Floats]:
    """The test trials in a file or a folder of files, and each person's focus losses."""
    files = _files_in(path) if path.is_dir() else [path]
    puzzles: list[_Puzzle] = []
    names: list[str] = []
    lengths = []
    for done, file in enumerate(files):
        own = _read_file(file)
        puzzles += own.values()
        names += own
        lengths.append(len(own))
        progress("Reading", done + 1, len(files))
    if not puzzles:
        raise InputError(f"{path} holds no jsPsych .json file with MaRs-IB test trials.")
    position = {name: n for n, name in enumerate(dict.fromkeys(names))}
    person = np.repeat(np.arange(len(files)), lengths)

    def column(name: str) -> Floats:
        return np.array([getattr(puzzle, name) for puzzle in puzzles], dtype=np.float64)

    fault = column("all_loaded") == 0
    trials = Trials(
        people=tuple(file.stem for file in files),
        item_ids=tuple(position),
        person=person,
        item=np.array([position[name] for name in names], dtype=np.intp),
        correct=column("accuracy") == 1,
        timed_out=np.isnan(column("rt")) & ~fault,
        fault=fault,
        small_window=column("minimum_resolution") == 0,
        rt=column("rt") / 1000,
    )
    losses = np.bincount(person, departures(column("browser_interactions")), len(files))
    return trials, losses.astype(np.float64)


def _files_in(folder: Path) -> list[Path]:
    try:
        visible = [file for file in folder.iterdir() if not file.name.startswith(".")]
    except OSError as error:
        raise InputError(f"{folder} cannot be read: {error.strerror}.") from error
    return sorted(file for file in visible if file.suffix.lower() == ".json")


def _read_file(file: Path) -> dict[str, _Puzzle]:
    """The file's test trials, by clone."""
    try:
        if file.stat().st_size > MOST_FILE_BYTES:
            raise InputError(
                f"{file} is larger than {MOST_FILE_BYTES >> 20} MB, which is the limit."
            )
        content = file.read_bytes().removeprefix(codecs.BOM_UTF8)
        events = msgspec.json.decode(content, type=list[msgspec.Raw])
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}.") from error
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{file} is not a jsPsych list of trials in UTF-8 ({error}).") from error
    puzzles: dict[str, _Puzzle] = {}
    for number, event in enumerate(events, start=1):
        try:
            if msgspec.json.decode(event, type=_Event).trial_type == "mars":
                _add(puzzles, msgspec.json.decode(event, type=_Puzzle, strict=False))
        except ValueError as error:
            raise InputError(f"{file}, trial {number}: {error}.") from error
    return puzzles


def _add(puzzles: dict[str, _Puzzle], trial: _Puzzle) -> None:
    if trial.item_set == "practice" or re.search(r"(^|/)(practice/|training/|pt\d)", trial.puzzle):
        return
    # The calibration study recorded the shape set only in the image's name.
    image = _MATRIX_NAME.search(trial.puzzle)
    template, shape_set = image.groups() if image else (trial.item, trial.shape_set)
    if template is None or shape_set is None or trial.distractor is None:
        raise ValueError("the template, shape set or distractor type is not recorded")
    if trial.rt is not None and not 0 <= trial.rt < math.inf:
        raise ValueError(f"rt is {trial.rt:g}, but it must be milliseconds, or null for a timeout")
    if trial.rt is None and trial.accuracy:
        raise ValueError("the answer is right but has no time")
    if trial.rt is not None and trial.accuracy not in (0, 1):
        raise ValueError(f"accuracy is {trial.accuracy}, but an answer needs 1 or 0")
    name = clone_name(template, trial.distractor.lower(), shape_set)
    if name in puzzles:
        raise ValueError(f"a duplicate: item {name} was already shown")
    puzzles[name] = trial
