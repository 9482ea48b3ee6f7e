"""The part of a study that a page shows."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlencode

from django.db.models import QuerySet

from ninthcell.assessments.domain.monitoring import summaries
from ninthcell.assessments.domain.monitoring.cells import Cells
from ninthcell.assessments.domain.spec import Forms, StudySpec, TimedTest, WaveSpec
from ninthcell.assessments.domain.studies import spec_of
from ninthcell.assessments.domain.trial_data import items_of
from ninthcell.assessments.models import BlockBank, Sitting, Study, SummaryShare, Wave
from ninthcell.scoring.irt import Items

REAL, SIMULATED = Sitting.Kind.REAL.value, Sitting.Kind.SIMULATED.value


@dataclass(frozen=True, eq=False)
class Scope:
    study: Study
    spec: StudySpec
    kind: str
    wave: Wave
    block: TimedTest

    @classmethod
    def chosen(cls, study: Study, query: Mapping[str, object]) -> "Scope":
        """From `kind`, `wave` and `block`. The default is real people in the first of each."""
        spec = spec_of(study)
        waves = {str(wave.number): wave for wave in study.waves.all()}
        blocks = {block.name: block for block in spec.tests}
        return cls(
            study,
            spec,
            SIMULATED if query.get("kind") == SIMULATED else REAL,
            waves.get(str(query.get("wave")), waves["1"]),
            blocks.get(str(query.get("block")), spec.tests[0]),
        )

    def query(self, **changes: object) -> str:
        """The query string that chooses this scope again, without what is the default."""
        usual = {"kind": REAL, "wave": 1, "block": self.spec.tests[0].name}
        own = {"kind": self.kind, "wave": self.wave.number, "block": self.block.name, **changes}
        unusual = {name: value for name, value in own.items() if value != usual.get(name, "")}
        return f"?{urlencode(unusual)}" if unusual else ""

    @property
    def is_simulated(self) -> bool:
        return self.kind == SIMULATED

    @property
    def has_forms(self) -> bool:
        return any(isinstance(block.design, Forms) for block in self.spec.tests)

    @property
    def has_theta(self) -> bool:
        return self.pinned.parameter_set_id is not None

    @property
    def is_provisional(self) -> bool:
        return bool(self.pinned.parameter_set and self.pinned.parameter_set.provisional)

    @property
    def rules(self) -> WaveSpec:
        return self.spec.waves[self.wave.number - 1]

    @cached_property
    def pinned(self) -> BlockBank:
        pinned = self.study.block_banks.select_related("parameter_set")
        return pinned.defer("parameter_set__columns").get(block=self.block.name)

    @cached_property
    def items(self) -> Items | None:
        pk = self.pinned.parameter_set_id
        return None if pk is None else items_of(pk)

    def sittings(self) -> QuerySet[Sitting]:
        return Sitting.objects.filter(wave=self.wave, kind=self.kind)

    def latest_shares(self) -> QuerySet[SummaryShare]:
        return SummaryShare.objects.filter(wave=self.wave, kind=self.kind).order_by("-counted_at")

    def totals(self, topic: str, items: list[int] | None = None) -> dict[int, Cells]:
        return summaries.read(self.wave.pk, self.kind, topic, self.block.name, items)
