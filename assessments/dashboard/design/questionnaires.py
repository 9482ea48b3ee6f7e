"""Adding questionnaires, and adding, editing and ordering their questions."""

import re
from typing import Literal

from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST
from msgspec import Struct, to_builtins
from msgspec.structs import asdict

from ninthcell.assessments.dashboard.access import Role, StudyRequest, study_view
from ninthcell.assessments.dashboard.design.editing import (
    BLOCK_NAME,
    NAME_FORMAT,
    Editor,
    edit,
    position_of,
    rearrange,
    spec_data,
    unused_name,
)
from ninthcell.assessments.dashboard.design.fields import Setting
from ninthcell.assessments.dashboard.design.settings_form import Data, Group
from ninthcell.assessments.dashboard.design.text_sections import MARKDOWN
from ninthcell.assessments.domain import starters
from ninthcell.assessments.domain.questions import Name, Question
from ninthcell.assessments.domain.spec import MAX_QUESTIONS, Questionnaire
from ninthcell.assessments.models import Study
from ninthcell.scoring.errors import InputError


class NewQuestions(Struct):
    name: Name = ""
    kind: Literal["likert", "choice", "number", "text", "demographics", "checks"] = "likert"
    wordings: list[str] = []
    scale: list[str] = []
    options: list[str] = []


_REVERSE_KEY = re.compile(r"^[(\[]R[)\]]\s*|\s*[(\[]R[)\]](?=[.!?]?$)", re.IGNORECASE)
_STARTERS = {"demographics": starters.DEMOGRAPHICS, "checks": starters.ATTENTION_CHECKS}
_TYPES = {
    "likert": "Likert: a rating that counts towards the questionnaire’s sum",
    "choice": "Choice: one of several options",
    "number": "Number",
    "text": "Free text",
}
_KINDS = _TYPES | {
    "demographics": "Ready-made: age, gender, education and colour vision",
    "checks": "Ready-made: two attention checks",
}
_ADDING = [
    Group(
        "Kind of questions",
        [Setting("kind", "Add", choices=_KINDS)],
        "You can reword each question afterwards, and add others of any kind.",
    ),
    Group(
        "Wording",
        [
            Setting(
                "wordings",
                "Questions",
                "One to a line, so that a whole scale can be pasted. End a reverse-keyed Likert "
                "item with (R).",
                rows=8,
            ),
        ],
        when="kind=likert choice number text",
    ),
    Group(
        "Rating scale",
        [
            Setting(
                "scale",
                "Labels",
                "One to a line, from lowest to highest. They score 1, 2, 3 and so on. "
                "For an unlabelled point, type its number.",
                rows=6,
            )
        ],
        when="kind=likert",
    ),
    Group("Choices", [Setting("options", "Options", "One to a line.", rows=6)], when="kind=choice"),
]
_QUESTIONNAIRE = [
    Group(
        "Name and introduction",
        [
            BLOCK_NAME,
            Setting(
                "introduction", "Introduction", f"Shown above the questions. {MARKDOWN}", rows=4
            ),
        ],
    )
]
_QUESTION = [
    Group(
        "Question",
        [
            Setting("text", "Wording", rows=2),
            Setting("name", "Name in the data", NAME_FORMAT),
            Setting("type", "Type", choices=_TYPES),
            Setting(
                "required",
                "An answer is required",
                "A questionnaire has no sum if one of its Likert items is skipped.",
            ),
        ],
    ),
    Group(
        "Answers",
        [
            Setting(
                "options",
                "Options",
                "One to a line. A Likert scale runs from lowest to highest.",
                rows=6,
            ),
            Setting(
                "expected",
                "Answer that passes an attention check",
                "Type one of the options to make this an attention check, which stays out of the "
                "sum.",
            ),
        ],
        when="type=likert choice",
    ),
    Group(
        "Scoring",
        [Setting("reverse", "Reverse-keyed", "The first option scores highest in the sum.")],
        when="type=likert",
    ),
    Group(
        "Range",
        [
            Setting("minimum", "Least value", "Leave empty for no limit."),
            Setting("maximum", "Greatest value"),
        ],
        when="type=number",
    ),
]


@study_view(Role.EDITOR)
def add_questionnaire(request: StudyRequest, study: Study) -> HttpResponse:
    data = spec_data(study)
    values = to_builtins(
        NewQuestions(unused_name("survey", data["blocks"]), scale=starters.AGREEMENT)
    )

    def append() -> None:
        questions = _with_new([], values)
        data["blocks"].append(
            {"type": "questionnaire", "name": values["name"], "questions": questions}
        )

    groups = [
        Group("Questionnaire", [BLOCK_NAME], "Its questions appear together on one page."),
        *_ADDING,
    ]
    editor = Editor("Add a questionnaire", groups, NewQuestions, values, "blocks.new.", append)
    return edit(request, study, data, editor)


@study_view(Role.VIEWER)
def edit_questionnaire(request: StudyRequest, study: Study, block: str) -> HttpResponse:
    data, values, path = _locate(study, block)
    editor = Editor(f"Questionnaire “{block}”", _QUESTIONNAIRE, Questionnaire, values, path)
    template = "dashboard/design/questionnaire.html"
    return edit(request, study, data, editor, template, name=block, questions=values["questions"])


@study_view(Role.EDITOR)
def add_questions(request: StudyRequest, study: Study, block: str) -> HttpResponse:
    data, questionnaire, path = _locate(study, block)
    scales = [q["options"] for q in questionnaire["questions"] if q["type"] == "likert"]
    values = to_builtins(NewQuestions(scale=scales[-1] if scales else starters.AGREEMENT))

    def extend() -> None:
        questionnaire["questions"] = _with_new(questionnaire["questions"], values)

    editor = Editor(
        f"Add questions to “{block}”",
        _ADDING,
        NewQuestions,
        values,
        path,
        extend,
        _address(study, block),
    )
    return edit(request, study, data, editor)


@study_view(Role.VIEWER)
def edit_question(request: StudyRequest, study: Study, block: str, question: str) -> HttpResponse:
    data, questionnaire, path = _locate(study, block)
    position = position_of(question, questionnaire["questions"])
    values = asdict(Question(**questionnaire["questions"][position]))

    def update() -> None:
        hidden = [
            g
            for g in _QUESTION
            if g.when and values["type"] not in g.when.removeprefix("type=").split()
        ]
        unused = {setting.name for group in hidden for setting in group.settings}
        questionnaire["questions"][position] = {k: v for k, v in values.items() if k not in unused}

    editor = Editor(
        f"Question “{question}”", _QUESTION, Question, values, path, update, _address(study, block)
    )
    return edit(request, study, data, editor)


@study_view(Role.EDITOR)
@require_POST
def move_question(request: StudyRequest, study: Study, block: str, question: str) -> HttpResponse:
    data, questionnaire, _ = _locate(study, block)
    last = "A questionnaire needs a question. Remove the whole questionnaire instead."
    rearrange(request, study, data, questionnaire["questions"], question, last)
    return redirect(_address(study, block))


def _locate(study: Study, block: str) -> tuple[Data, Data, str]:
    data = spec_data(study)
    position = position_of(block, data["blocks"], "questionnaire")
    return data, data["blocks"][position], f"blocks.{position + 1}."


def _address(study: Study, block: str) -> str:
    return reverse("design-questionnaire", args=[study.name, block])


def _with_new(questions: list[Data], values: Data) -> list[Data]:
    kind, questions = values["kind"], list(questions)
    if kind in _STARTERS:
        return [*questions, *to_builtins(_STARTERS[kind])]
    wordings = list(filter(None, values["wordings"]))
    if not 1 <= len(wordings) <= MAX_QUESTIONS - len(questions):
        raise InputError(
            f"Type at least one question. A questionnaire holds up to {MAX_QUESTIONS}."
        )
    options = {"likert": values["scale"], "choice": values["options"]}.get(kind, [])
    for wording in wordings:
        text = _REVERSE_KEY.sub("", wording) if kind == "likert" else wording
        name = unused_name("q", questions)
        questions.append(
            {
                "name": name,
                "type": kind,
                "text": text,
                "options": options,
                "reverse": text != wording,
            }
        )
    return questions
