"""Questionnaire items, and the marking of a person's answers."""

from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from ninthcell.scoring.errors import InputError

MAX_TEXT_LENGTH = 2000

Name = Annotated[str, Meta(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,39}\Z")]
"""Of a question or a block, which becomes part of a column's name."""
Value = str | int | float | None


class Question(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    name: Name
    type: Literal["likert", "choice", "number", "text"]
    text: Annotated[str, Meta(min_length=1)]
    options: Annotated[list[str], Meta(max_length=300)] = []
    """A Likert scale's labels from lowest to highest, or the choices."""
    required: bool = True
    reverse: bool = False
    expected: str | None = None
    """Makes this an attention check, passed by this option. It stays out of the block's sum."""
    minimum: float | None = None
    maximum: float | None = None

    def __post_init__(self) -> None:
        if self.has_options and len(self.options) < 2:
            raise ValueError(f"question {self.name!r} needs at least two options")
        if not all(option.strip() for option in self.options):
            raise ValueError(
                f"question {self.name!r} has an empty option. Remove it, or give an unlabelled "
                "point of a scale its number"
            )
        # A choice is stored as its words, which must therefore tell the options apart.
        if self.type == "choice" and len(set(self.options)) < len(self.options):
            twice = max(self.options, key=self.options.count)
            raise ValueError(f"question {self.name!r} has the option {twice!r} twice")
        if self.expected is not None and not self.has_options:
            raise ValueError(
                f"question {self.name!r} has `expected`, and only a Likert or choice question can "
                "be an attention check"
            )
        if self.expected is not None and self.expected not in self.options:
            raise ValueError(f"`expected` of question {self.name!r} is not among its options")
        if self.reverse and self.type != "likert":
            raise ValueError(f"question {self.name!r} is not a Likert item, so cannot be reversed")
        if self.minimum is not None and self.maximum is not None and self.minimum > self.maximum:
            raise ValueError(f"question {self.name!r} has its minimum above its maximum")

    @property
    def has_options(self) -> bool:
        return self.type in ("likert", "choice")

    def accepts(self, value: Value) -> bool:
        """Options arrive as their number, from 1."""
        if value is None:
            return not self.required
        if self.has_options:
            return isinstance(value, int) and 1 <= value <= len(self.options)
        if isinstance(value, str):
            return self.type == "text" and len(value) <= MAX_TEXT_LENGTH and "\0" not in value
        above = self.minimum is None or value >= self.minimum
        return self.type == "number" and above and (self.maximum is None or value <= self.maximum)


class Marked(NamedTuple):
    answers: dict[str, Value]
    total: float | None
    failed_checks: int


def mark(questions: list[Question], given: dict[str, Value]) -> Marked:
    if unknown := given.keys() - {question.name for question in questions}:
        raise InputError(f"There is no question {min(unknown)!r}.")
    answers: dict[str, Value] = {}
    points: list[int | None] = []
    failed_checks = 0
    for question in questions:
        value = given.get(question.name)
        if not question.accepts(value):
            raise InputError(f"The answer to {question.name!r} is missing or out of range.")
        number = value if question.has_options and isinstance(value, int) else None
        option = question.options[number - 1] if number else None
        answers[question.name] = option if question.type == "choice" else value
        if question.expected is not None:
            failed_checks += option != question.expected
        elif question.type == "likert":
            reversed_number = number and len(question.options) + 1 - number
            points.append(reversed_number if question.reverse else number)
    complete = bool(points) and None not in points
    return Marked(answers, sum(filter(None, points)) if complete else None, failed_checks)
