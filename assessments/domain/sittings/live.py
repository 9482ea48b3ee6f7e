"""A wave as the answer path needs it, built once for each revision of its study."""

from dataclasses import dataclass
from functools import lru_cache

import msgspec
from django.db import connection

from ninthcell.assessments.domain.bank_store import data_uris, item_table
from ninthcell.assessments.domain.designs import Design, build_designs
from ninthcell.assessments.domain.spec import Questionnaire, StudySpec, TimedTest, WaveSpec
from ninthcell.assessments.domain.studies import spec_of
from ninthcell.assessments.domain.texts import PAGES, fill, to_html
from ninthcell.assessments.models import Item, Study, Wave


@dataclass(frozen=True, eq=False)
class LiveTest:
    spec: TimedTest
    design: Design
    items: dict[str, Item]
    practice: list[Item]

    @property
    def name(self) -> str:
        return self.spec.name


@dataclass(frozen=True, eq=False)
class LiveWave:
    id: int
    number: int
    study: Study
    spec: StudySpec
    rules: WaveSpec
    blocks: list[LiveTest | Questionnaire]
    tests: list[LiveTest]
    texts: dict[str, str]
    """With what is the same for everyone filled in, and pages as HTML."""

    def page(self, markdown: str, **values: object) -> str:
        return _page(fill(markdown, **_constants(self.spec), **values))


_page = lru_cache(maxsize=512)(to_html)


def live_wave(key: str) -> LiveWave | None:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT revision FROM assessments_wave w "
            "JOIN assessments_study s ON s.id = w.study_id WHERE w.key = %s",
            [key],
        )
        row = cursor.fetchone()
    return _build(key, row[0]) if row else None


@lru_cache(maxsize=64)
def _build(key: str, revision: int) -> LiveWave:
    wave = Wave.objects.select_related("study").get(key=key)
    spec = spec_of(wave.study)
    tests = _live_tests(wave.study, spec)
    filled = {
        name: fill(text, **_constants(spec))
        for name, text in msgspec.structs.asdict(spec.texts).items()
    }
    return LiveWave(
        id=wave.pk,
        number=wave.number,
        study=wave.study,
        spec=spec,
        rules=spec.waves[wave.number - 1],
        blocks=[tests[b.name] if isinstance(b, TimedTest) else b for b in spec.blocks],
        tests=list(tests.values()),
        texts={name: to_html(text) if name in PAGES else text for name, text in filled.items()},
    )


def _live_tests(study: Study, spec: StudySpec) -> dict[str, LiveTest]:
    pinned = {entry.block: entry for entry in study.block_banks.all()}
    tables = {name: item_table(entry.bank, entry.parameter_set) for name, entry in pinned.items()}
    designs = build_designs(spec.tests, tables)
    tests = {}
    for block in spec.tests:
        items = list(pinned[block.name].bank.items.order_by("id"))
        tests[block.name] = LiveTest(
            spec=block,
            design=designs[block.name],
            items={item.label: item for item in items if not item.practice},
            practice=[item for item in items if item.practice and block.practice],
        )
    return tests


def _constants(spec: StudySpec) -> dict[str, object]:
    return {
        "contact": spec.contact or spec.texts.researcher,
        "bonus": f"{spec.bonus.maximum:.2f} {spec.bonus.currency}",
        "width": spec.device.min_width,
        "height": spec.device.min_height,
    }


def images_of(item: Item) -> list[msgspec.Raw]:
    """The matrix and then the options, already encoded as JSON."""
    return _encoded_images(item.matrix, *item.options)


@lru_cache(maxsize=4096)
def _encoded_images(matrix: str, *options: str) -> list[msgspec.Raw]:
    uris = data_uris([Item(matrix=matrix, options=options)])
    return [msgspec.Raw(msgspec.json.encode(uris[digest])) for digest in (matrix, *options)]
