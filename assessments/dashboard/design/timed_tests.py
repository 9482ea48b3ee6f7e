"""Adding a timed test, and editing its bank, design, timing and instructions."""

from typing import Literal

from django.contrib.auth.models import User
from django.http import HttpResponse
from msgspec import Struct, field, to_builtins

from ninthcell.assessments.dashboard.access import Role, StudyRequest, current_user, study_view
from ninthcell.assessments.dashboard.design import design_text
from ninthcell.assessments.dashboard.design.editing import (
    BLOCK_NAME,
    Editor,
    edit,
    position_of,
    spec_data,
    unused_name,
)
from ninthcell.assessments.dashboard.design.fields import Setting
from ninthcell.assessments.dashboard.design.settings_form import Data, Group
from ninthcell.assessments.dashboard.design.text_sections import MARKDOWN
from ninthcell.assessments.domain import studies
from ninthcell.assessments.domain.bank_access import find_bank, usable_banks
from ninthcell.assessments.domain.presets import PRESETS
from ninthcell.assessments.domain.questions import Name
from ninthcell.assessments.domain.spec import TimedTest
from ninthcell.assessments.models import Study
from ninthcell.scoring.adaptive import AdaptiveRules


class Puzzles(Struct):
    """All three kinds of design side by side, so that one form can switch between them."""

    name: Name
    bank: str
    kind: Literal["ready", "forms", "sets", "adaptive"] = "ready"
    preset: str = "demo"
    forms: str = ""
    shuffle: bool = False
    sets: str = ""
    swap_pairs: bool = False
    rules: AdaptiveRules = field(default_factory=AdaptiveRules)


_KINDS = {
    "ready": "A ready-made design, which you can adjust afterwards",
    "forms": "Fixed forms: each person takes one list of puzzles",
    "sets": "Sets: each person gets one puzzle from each set of templates",
    "adaptive": "Adaptive: each puzzle suits the answers so far",
}
_CRITERIA = {
    "variance": "Leaves the least uncertainty about θ",
    "variance-per-second": "Removes the most uncertainty for each second it takes",
    "information": "Has the most Fisher information at the current θ",
}
_DESIGNS = [
    Group(
        "Ready-made design",
        [
            Setting(
                "preset",
                "Take the puzzles of",
                "Those named MaRs-IB need that bank.",
                {name: preset.description for name, preset in PRESETS.items()},
            ),
        ],
        when="kind=ready",
    ),
    Group(
        "Forms",
        [
            Setting(
                "forms",
                "Forms",
                "One to a line: a name, a colon, then item ids in order, as in A: 12 40 7. The "
                "bank’s page lists the ids.",
                rows=6,
            ),
            Setting(
                "shuffle",
                "Shuffle each person’s form",
                "Otherwise everyone meets its puzzles in the order above.",
            ),
        ],
        "People are dealt to the forms evenly. In a later wave they get a form whose templates "
        "they have not met.",
        "kind=forms",
    ),
    Group(
        "Sets",
        [
            Setting(
                "sets",
                "Sets",
                "One to a line, in order: the templates (families) in that set, with spaces or "
                "commas between.",
                rows=12,
            ),
            Setting(
                "swap_pairs",
                "Swap neighbouring trials at random",
                "Trials 1–2, 3–4 and so on, as the calibration study did.",
            ),
        ],
        "Every clone is shown about equally often, which suits a calibration study.",
        "kind=sets",
    ),
    Group(
        "When to stop",
        [
            Setting("rules.max_items", "Most puzzles"),
            Setting("rules.min_items", "Fewest puzzles", "Neither rule below stops a test sooner."),
            Setting(
                "rules.target_se",
                "Stop at this standard error of θ",
                "Such as 0.4. With 0, precision stops nobody.",
            ),
            Setting(
                "rules.max_seconds",
                "Stop after this many seconds",
                "Time spent on puzzles. With 0, time stops nobody.",
            ),
        ],
        "The Plans page simulates the precision and duration of these rules.",
        "kind=adaptive",
    ),
    Group(
        "Which puzzle comes next",
        [
            Setting("rules.criterion", "Choose the one that", choices=_CRITERIA),
            Setting("rules.exposure_control", "Limit how many people see any one puzzle"),
            Setting(
                "rules.max_exposure",
                "Largest share who see one puzzle",
                "From 0.05 to 1, in steps of 0.05.",
            ),
            Setting(
                "rules.new_items",
                "Uncalibrated puzzles to mix in",
                "They are not scored. Their answers let you calibrate them later.",
            ),
            Setting("rules.spare_items", "Replacements for technical faults"),
        ],
        when="kind=adaptive",
    ),
]
_PROTOCOL = [
    Group(
        "Timing",
        [
            Setting(
                "limit_ms",
                "Time limit (ms)",
                "Calibrated with 30,000. A puzzle that times out counts as wrong.",
            ),
            Setting("countdown_ms", "Countdown at the end (ms)", "Calibrated with 5,000."),
            Setting("fixation_ms", "Fixation before a puzzle (ms)", "Calibrated with 1,200."),
        ],
        "The MaRs-IB’s parameters hold for the timing that they were calibrated under. Any "
        "departure is pointed out on every page of the study.",
    ),
    Group(
        "Instructions, practice and feedback",
        [
            Setting(
                "instructions",
                "Instructions for this test",
                "Leave empty for the study’s own, under Other texts. {seconds} is filled in. "
                f"{MARKDOWN}",
                rows=5,
            ),
            Setting(
                "practice",
                "Begin with the bank’s practice puzzles",
                "They are untimed, and always give feedback.",
            ),
            Setting(
                "feedback",
                "Say whether each scored answer was right",
                "The calibration study did not.",
            ),
            Setting("feedback_ms", "Feedback lasts (ms)", "Calibrated with 2,000."),
        ],
    ),
    Group(
        "Screening",
        [
            Setting(
                "screened",
                "Apply the rules on rapid answers and timeouts",
                "Turn this off for a test in which fast answers or timeouts are expected.",
            ),
        ],
    ),
]


@study_view(Role.EDITOR)
def add_test(request: StudyRequest, study: Study) -> HttpResponse:
    data, user = spec_data(study), current_user(request)
    blocks = data["blocks"]
    values = to_builtins(Puzzles(unused_name("test", blocks), studies.spec_of(study).tests[0].bank))

    def append() -> None:
        blocks.append({"type": "test", **_block_fields(values, user)})

    editor = Editor("Add a timed test", _groups(user), Puzzles, values, "blocks.new.", append)
    return edit(request, study, data, editor)


@study_view(Role.VIEWER)
def edit_puzzles(request: StudyRequest, study: Study, block: str) -> HttpResponse:
    data, user = spec_data(study), current_user(request)
    position = position_of(block, data["blocks"], "test")
    test = data["blocks"][position]
    values = _side_by_side(test)

    def update() -> None:
        # Read back, ids that were stored as numbers would become text, and count as a change.
        if values != _side_by_side(test):
            test.update(_block_fields(values, user))

    path = f"blocks.{position + 1}."
    editor = Editor(
        f"Test “{block}”: bank and design", _groups(user), Puzzles, values, path, update
    )
    return edit(request, study, data, editor)


@study_view(Role.VIEWER)
def edit_protocol(request: StudyRequest, study: Study, block: str) -> HttpResponse:
    data = spec_data(study)
    position = position_of(block, data["blocks"], "test")
    values, path = data["blocks"][position], f"blocks.{position + 1}."
    editor = Editor(
        f"Test “{block}”: timing and instructions",
        _PROTOCOL,
        TimedTest,
        values,
        path,
        asks_why=True,
    )
    return edit(request, study, data, editor)


def _groups(user: User) -> list[Group]:
    banks = usable_banks(user).order_by("name").values_list("name", flat=True)
    choose = [
        BLOCK_NAME,
        Setting(
            "bank",
            "Bank",
            "Ids belong to one bank, so after changing it choose a ready-made design.",
            {name: name for name in banks},
        ),
        Setting("kind", "Design", choices=_KINDS),
    ]
    return [Group("Bank and design", choose), *_DESIGNS]


def _side_by_side(test: Data) -> Data:
    design = dict(test["design"])
    values: Data = to_builtins(Puzzles(test["name"], test["bank"], design.pop("type")))
    if "forms" in design:
        design["forms"] = design_text.write_forms(design["forms"])
    elif "sets" in design:
        design["sets"] = design_text.write_sets(design["sets"])
    else:
        design["rules"] = dict(design["rules"])
    return values | design


def _block_fields(values: Data, user: User) -> Data:
    match values["kind"]:
        case "forms":
            design = {
                "forms": design_text.read_forms(values["forms"]),
                "shuffle": values["shuffle"],
            }
        case "sets":
            design = {
                "sets": design_text.read_sets(values["sets"]),
                "swap_pairs": values["swap_pairs"],
            }
        case "adaptive":
            design = {"rules": values["rules"]}
        case _:
            design = to_builtins(PRESETS[values["preset"]].design(find_bank(values["bank"], user)))
    return {
        "name": values["name"],
        "bank": values["bank"],
        "design": {"type": values["kind"], **design},
    }
