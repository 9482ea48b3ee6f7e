"""Simulated participants of known θ. They recognise a puzzle by its images, as a person would."""

import math
import random
import secrets
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ninthcell.assessments.domain.bank_store import data_uris
from ninthcell.assessments.domain.spec import Questionnaire
from ninthcell.assessments.domain.studies import spec_of
from ninthcell.assessments.domain.trial_data import items_of
from ninthcell.assessments.models import Study
from ninthcell.scoring.irt import Items

# θ is drawn to this many decimals, so that every probability can be looked up.
_THETA = np.round(np.linspace(-4, 4, 801), 2)

Screen = dict[str, Any]


class Puzzle(NamedTuple):
    answer: int
    """The hash of the right option's image."""
    probability: Any
    """Of a right answer at each of `_THETA`."""


class Knowledge:
    """The keys and attention checks of a study, from the database."""

    def __init__(self, study: Study) -> None:
        self.puzzles: dict[frozenset[int], Puzzle] = {}
        for pinned in study.block_banks.select_related("bank"):
            items = list(pinned.bank.items.all())
            images = {digest: hash(uri) for digest, uri in data_uris(items).items()}
            curves = {}
            if pinned.parameter_set_id:
                known = items_of(pinned.parameter_set_id)
                curves = dict(zip(known.ids, known.probability(_THETA), strict=True))
            for item in items:
                if item.label not in curves:
                    invented = Items.of(
                        1.3, random.Random(item.label).gauss(), 1 / len(item.options)
                    )
                    curves[item.label] = invented.probability(_THETA)[0]
                shown = frozenset(images[digest] for digest in (item.matrix, *item.options))
                self.puzzles[shown] = Puzzle(images[item.options[item.key]], curves[item.label])
        self.checks = {
            (question.name, question.text): question.options.index(question.expected) + 1
            for block in spec_of(study).blocks
            if isinstance(block, Questionnaire)
            for question in block.questions
            if question.expected is not None
        }


@dataclass
class Person:
    knowledge: Knowledge
    rng: random.Random
    guesses: bool = False
    leaves_after: int | None = None
    """Test trials before dropping out."""
    browser_key: str = field(default_factory=lambda: secrets.token_hex(16))

    def __post_init__(self) -> None:
        self._level = min(max(round(self.rng.gauss(400, 100)), 0), len(_THETA) - 1)
        self.theta = float(_THETA[self._level])

    def respond(self, screen: Screen) -> dict[str, Any]:
        """The message that ends this screen."""
        match screen["screen"]:
            case "trial":
                return self._answer(screen)
            case "consent":
                return {"type": "consent", "agree": True}
            case "questions":
                answers = {q["name"]: self._reply(q) for q in screen["questions"]}
                return {"type": "replies", "answers": answers}
        return {"type": "proceed"}

    def _answer(self, screen: Screen) -> dict[str, Any]:
        options = [hash(uri) for uri in screen["options"]]
        puzzle = self.knowledge.puzzles[frozenset([hash(screen["matrix"]), *options])]
        key, chance = options.index(puzzle.answer), puzzle.probability[self._level]
        limit_ms = screen.get("limit_ms", 30_000)
        # About 14 s in 30, and longer on harder items, as in the calibration study.
        rt_ms = limit_ms * min(0.6 * math.exp(self.rng.gauss(-0.4 * chance, 0.35)), 0.98)
        if "practice" in screen:
            chance = 1
        elif self.guesses:
            chance, rt_ms = 1 / len(options), limit_ms * self.rng.uniform(0.02, 0.09)
        wrong = (key + self.rng.randrange(1, len(options))) % len(options)
        return {
            "type": "answer",
            "outcome": "answered",
            "position": key if self.rng.random() < chance else wrong,
            "rt_ms": round(rt_ms, 1),
            "window_width": 4000,
            "window_height": 4000,
            "input_device": "mouse",
        }

    def _reply(self, question: Screen) -> str | float:
        expected = self.knowledge.checks.get((question["name"], question["text"]))
        if expected and not self.guesses:
            return expected
        if question["type"] == "text":
            return "simulated"
        if question["type"] != "number":
            return self.rng.randint(1, len(question["options"]))
        low, high = question["minimum"], question["maximum"]
        low = low if low is not None else min(0, high or 0)
        return min(
            max(round(self.rng.uniform(low, high or low + 100)), low),
            math.inf if high is None else high,
        )
