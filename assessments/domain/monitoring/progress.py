"""How recruitment is going: the funnel, who is where, exclusions, and balance by form."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ninthcell.assessments.domain.designs import form_reader
from ninthcell.assessments.domain.monitoring import summaries
from ninthcell.assessments.domain.monitoring.cells import UNIT, Cells
from ninthcell.assessments.domain.monitoring.scope import Scope
from ninthcell.assessments.domain.monitoring.standing import (
    ABANDONED,
    ACTIVE,
    ARRIVED,
    EXCLUDED,
    FINISHED,
    SCORING,
    UNFINISHED,
    USABLE,
    Standing,
)
from ninthcell.assessments.domain.spec import Forms, Sets, StudySpec, TimedTest
from ninthcell.assessments.models import Item, Places
from ninthcell.scoring.screening import REASONS

BY_RESEARCHER = "researcher"
# Zorowitz et al. (2023) retained 1,501 of 1,584. It weighs as much as ten of the study's own.
_USUAL_YIELD, _USUAL_WEIGHT = 1501 / 1584, 10
_STAGES = {
    "instructions": "Instructions",
    "practice": "Practice",
    "ready": "Practice",
    "test": "Test",
    "questions": "Questions",
}


class Recruiting(NamedTuple):
    target: int
    short: int
    """Usable people still wanted."""
    usable_share: float
    """Of those who finish."""
    more: int
    """Finishers to recruit beyond those under way."""
    places_needed: int
    """If the wave has too few places for that, how many it needs; otherwise 0."""


class Reason(NamedTuple):
    name: str
    finished: int
    abandoned: int
    active: int


class Form(NamedTuple):
    name: str
    groups: Counter[str]
    mean_theta: float | None

    @property
    def held(self) -> int:
        return self.groups[ACTIVE] + self.finished

    @property
    def finished(self) -> int:
        return _finished(self.groups)

    @property
    def attrition(self) -> float | None:
        return attrition(self.groups)


@dataclass(frozen=True, eq=False)
class WaveProgress:
    scope: Scope
    standings: Counter[Standing]
    overdue: int

    @classmethod
    def of(cls, scope: Scope) -> "WaveProgress":
        return cls(scope, *summaries.standings(scope.wave.pk, scope.kind))

    def count(self, test: Callable[[Standing], object]) -> int:
        return sum(n for standing, n in self.standings.items() if test(standing))

    def groups(self) -> Counter[str]:
        groups: Counter[str] = Counter()
        for standing, n in self.standings.items():
            groups[standing.group] += n
        return groups

    def funnel(self) -> dict[str, int]:
        groups = self.groups()
        return {
            "arrived": groups.total(),
            "consented": _finished(groups) + groups[ACTIVE] + groups[ABANDONED],
            "finished": _finished(groups),
            "usable": groups[USABLE],
        }

    def whereabouts(self) -> dict[str, int]:
        """People under way, by screen, in the study's order."""
        spec = self.scope.spec
        places = {"Consent": self.count(lambda standing: standing.status == ARRIVED)}
        for block in spec.blocks:
            stages = ["questions"]
            if isinstance(block, TimedTest):
                stages = ["instructions", *["practice"] * block.practice, "test"]
            places |= {place_name(spec, block.name, stage): 0 for stage in stages}
        for standing, n in self.standings.items():
            if standing.status == ACTIVE:
                name = place_name(spec, standing.block, standing.stage)
                places[name] = places.get(name, 0) + n
        return places

    def recruiting(self) -> Recruiting | None:
        rules, groups = self.scope.rules, self.groups()
        if not rules.target:
            return None
        judged, finished = groups[USABLE] + groups[EXCLUDED], _finished(groups)
        usable_share = (groups[USABLE] + _USUAL_YIELD * _USUAL_WEIGHT) / (judged + _USUAL_WEIGHT)
        finishing = (finished + _USUAL_WEIGHT) / (finished + groups[ABANDONED] + _USUAL_WEIGHT)
        short = max(rules.target - groups[USABLE], 0)
        finishers = short / usable_share - groups[SCORING]
        places = finished + math.ceil(finishers)
        return Recruiting(
            target=rules.target,
            short=short,
            usable_share=usable_share,
            more=max(math.ceil(finishers - groups[ACTIVE] * finishing), 0),
            places_needed=places if short and 0 < rules.places < places else 0,
        )

    def reasons(self) -> list[Reason]:
        """A person counts under each of their reasons, unless a researcher retained them."""
        counts: Counter[tuple[str, str]] = Counter()
        for standing, n in self.standings.items():
            if standing.excluded and standing.group != SCORING:
                names = standing.rules_broken + [BY_RESEARCHER] * bool(standing.override)
                if standing.status == ABANDONED and UNFINISHED in standing.reasons:
                    names.append(UNFINISHED)
                for name in names:
                    counts[name, standing.status] += n
        rows = (
            Reason(name, *(counts[name, status] for status in (FINISHED, ABANDONED, ACTIVE)))
            for name in (*REASONS, BY_RESEARCHER)
        )
        return [row for row in rows if any(row[1:])]

    def flags(self) -> Counter[str]:
        raised: Counter[str] = Counter()
        for standing, n in self.standings.items():
            for flag in standing.flags_raised:
                raised[flag] += n
        return raised

    def forms(self, totals: Cells) -> list[Form]:
        """`totals` are the block's. Empty unless the block has fixed forms."""
        design = self.scope.block.design
        if not isinstance(design, Forms):
            return []
        groups: dict[str, Counter[str]] = {name: Counter() for name in design.forms}
        for standing, n in self.standings.items():
            if standing.consented:
                groups.setdefault(self.form_of(standing.form), Counter())[standing.group] += n
        scored: Counter[str] = Counter()
        thetas: Counter[str] = Counter()
        for joined in {standing.form for standing in self.standings}:
            scored[self.form_of(joined)] += totals.get(f"form n {joined}", 0)
            thetas[self.form_of(joined)] += totals.get(f"form sum {joined}", 0)
        return [
            Form(name, counts, thetas[name] / scored[name] / UNIT if scored[name] else None)
            for name, counts in groups.items()
        ]

    @cached_property
    def form_of(self) -> Callable[[str], str]:
        """Gives the chosen block's part of a `Sitting.form`."""
        return form_reader(self.scope.spec.tests, self.scope.block.name)


def widest_gap(scope: Scope) -> int | None:
    """In a design of sets, the most by which two clones of one set differ in places held."""
    design = scope.block.design
    if not isinstance(design, Sets):
        return None
    tally = Places.objects.get(wave=scope.wave, kind=scope.kind).tally.get(scope.block.name, {})
    set_of = {str(family): n for n, families in enumerate(design.sets) for family in families}
    held: list[list[int]] = [[] for _ in design.sets]
    clones = Item.objects.filter(bank=scope.pinned.bank_id, practice=False)
    for label, family in clones.values_list("label", "family"):
        if family in set_of:
            held[set_of[family]].append(tally.get(label, 0))
    return max(max(counts) - min(counts) for counts in held)


def place_name(spec: StudySpec, block: str, stage: str) -> str:
    name = _STAGES.get(stage, "Consent")
    return f"{block}: {name.lower()}" if block and len(spec.blocks) > 1 else name


def attrition(groups: Counter[str]) -> float | None:
    """The share who left, of those who either left or finished."""
    ended = _finished(groups) + groups[ABANDONED]
    return groups[ABANDONED] / ended if ended else None


def _finished(groups: Counter[str]) -> int:
    return groups[USABLE] + groups[EXCLUDED] + groups[SCORING]
