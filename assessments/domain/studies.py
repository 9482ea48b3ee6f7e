"""Creating and changing studies. Whatever changes after opening is logged with who and why."""

import secrets

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone
from msgspec.structs import replace

from ninthcell.assessments.domain import spec_changes
from ninthcell.assessments.domain.bank_access import find_bank
from ninthcell.assessments.domain.bank_store import item_table
from ninthcell.assessments.domain.designs import AdaptiveDesign, build_designs
from ninthcell.assessments.domain.monitoring import summaries
from ninthcell.assessments.domain.names import check_name
from ninthcell.assessments.domain.spec import StudySpec, from_data, to_data
from ninthcell.assessments.models import (
    LogEntry,
    Membership,
    ParameterSet,
    Places,
    Sitting,
    Study,
    Wave,
)
from ninthcell.scoring.errors import InputError

_CODES = ("completion_code", "no_consent_code", "unfit_device_code")


def spec_of(study: Study) -> StudySpec:
    return from_data(study.spec)


def find_study(name: str) -> Study:
    if study := Study.objects.filter(name=name).first():
        return study
    raise InputError(f"There is no study named {name!r}. See `ninthcell study list`.")


def log(study: Study, user: User | None, what: str, why: str = "") -> None:
    who = user.get_username() if user else "command line"
    LogEntry.objects.create(study=study, who=who, what=what, why=why)


@transaction.atomic
def create_study(
    name: str,
    spec: StudySpec,
    user: User | None = None,
    parameters: ParameterSet | None = None,
    like: Study | None = None,
) -> Study:
    """A draft, owned by `user`.

    Blocks take the version `parameters` if it is of their bank, or those of the study `like`.
    """
    check_name(name, "study")
    if Study.objects.filter(name__iexact=name).exists():
        raise InputError(f"A study named {name!r} already exists. Choose another name.")
    spec = _with_codes(from_data(to_data(spec)))
    study = Study.objects.create(name=name, spec=to_data(spec))
    for block in spec.tests:
        if parameters and block.bank == parameters.bank.name:
            bank = find_bank(block.bank, user)
            study.block_banks.create(block=block.name, bank=bank, parameter_set=parameters)
    for pinned in like.block_banks.values("block", "bank_id", "parameter_set_id") if like else ():
        study.block_banks.create(**pinned)
    _attach_banks(study, spec, user)
    _attach_waves(study, spec)
    if user:
        Membership.objects.create(study=study, user=user, role=Membership.Role.OWNER)
    log(study, user, "Created the study")
    return study


def copy_study(original: Study, name: str, user: User) -> Study:
    """With the same parameters, no dates, and new codes: the original's people know the old."""
    spec = spec_of(original)
    recruitment = replace(spec.recruitment, **dict.fromkeys(_CODES, ""))
    waves = [replace(wave, opens=None, closes=None, completion_code="") for wave in spec.waves]
    return create_study(
        name, replace(spec, recruitment=recruitment, waves=waves), user, like=original
    )


@transaction.atomic
def change_spec(study: Study, spec: StudySpec, user: User | None, why: str = "") -> None:
    lock(study)
    spec = _with_codes(from_data(to_data(spec)))
    changes = list(spec_changes.differences(to_data(spec_of(study)), to_data(spec)))
    if not changes:
        return
    frozen = [path for path, _, _ in changes if spec_changes.is_frozen(path)]
    affects_verdicts = any(spec_changes.affects_verdicts(path) for path, _, _ in changes)
    if study.opened_at and frozen:
        raise InputError(f"`{frozen[0]}` was frozen when the study opened. Copy the study instead.")
    if study.opened_at and affects_verdicts and not why.strip():
        raise InputError("Give a reason for changing the exclusion rules of an opened study.")
    if frozen:
        # Only previews and rehearsals can exist, and they followed the old design.
        discard_sittings(study, Sitting.Kind.PREVIEW, Sitting.Kind.SIMULATED)
    _attach_banks(study, spec, user)
    _attach_waves(study, spec)
    study.spec = to_data(spec)
    _save(study, "spec")
    if affects_verdicts:
        request_scoring(study.sittings.all())
    if study.opened_at:
        log(study, user, "; ".join(spec_changes.describe(*change) for change in changes), why)


@transaction.atomic
def set_status(study: Study, status: str, user: User | None) -> None:
    """Pausing and closing turn newcomers away. People who have consented can always finish."""
    lock(study)
    if status == Study.Status.DRAFT or (status != Study.Status.OPEN and not study.opened_at):
        raise InputError("A draft can only be opened, and an opened study cannot become a draft.")
    if status == Study.Status.OPEN:
        _refuse_borrowed_credit(study)
    study.status = status
    study.opened_at = study.opened_at or timezone.now()
    _save(study, "status", "opened_at")
    log(study, user, f"Set the study to {status}")


@transaction.atomic
def delete_study(study: Study) -> None:
    # The full lock also holds back a sitting that is being added at this moment.
    Study.objects.select_for_update().get(pk=study.pk)
    if study.sittings.filter(kind=Sitting.Kind.REAL).exists():
        raise InputError("People have entered this study, so it cannot be deleted. Close it.")
    study.delete()


@transaction.atomic
def rescore(
    study: Study, block: str, parameters: ParameterSet, user: User | None, why: str
) -> None:
    """Score a block, past sittings too, with another version of its bank's parameters."""
    lock(study)
    pinned = study.block_banks.filter(block=block, bank=parameters.bank)
    if not pinned.update(parameter_set=parameters):
        raise InputError(f"Block {block} does not use the bank {parameters.bank.name}.")
    _attach_banks(study, spec_of(study), user)
    _save(study)
    request_scoring(study.sittings.all())
    log(study, user, f"Rescored block {block} with parameters {parameters}", why)


@transaction.atomic
def override_verdict(sitting: Sitting, excluded: bool | None, user: User | None, why: str) -> None:
    """None goes back to the rules' verdict."""
    if not why.strip():
        raise InputError("Give a reason for overriding a verdict.")
    Sitting.objects.filter(pk=sitting.pk).update(override=excluded)
    summaries.count_override(sitting.pk, excluded)
    announce_data(sitting.study_id)
    verb = {True: "Excluded", False: "Retained", None: "Restored the rules' verdict on"}[excluded]
    log(sitting.study, user, f"{verb} {sitting.participant} in wave {sitting.wave.number}", why)


@transaction.atomic
def discard_sittings(study: Study, *kinds: Sitting.Kind) -> None:
    assert Sitting.Kind.REAL not in kinds
    study.sittings.filter(kind__in=kinds).delete()
    summaries.clear(study, kinds)
    Places.objects.filter(wave__study=study, kind__in=kinds).update(held=0, tally={})
    announce_data(study.pk)


def request_scoring(sittings: QuerySet[Sitting]) -> None:
    """The next sweep hands these to a worker."""
    sittings.update(needs_scoring=True, revision=F("revision") + 1)


def announce_data(study_id: int) -> None:
    """Tell dashboards that the study's sittings have changed."""
    Study.objects.filter(pk=study_id).update(data_revision=F("data_revision") + 1)


def lock(study: Study) -> None:
    """Reload the study, and keep others from changing it until the transaction ends."""
    study.refresh_from_db(from_queryset=Study.objects.select_for_update(no_key=True))


def _save(study: Study, *fields: str) -> None:
    study.revision += 1
    study.save(update_fields=["revision", *fields])


def _with_codes(spec: StudySpec) -> StudySpec:
    def code() -> str:
        return secrets.token_hex(4).upper()

    # People who took one wave know its code, and could claim the next without taking it.
    later = [replace(w, completion_code=w.completion_code or code()) for w in spec.waves[1:]]
    codes = {name: getattr(spec.recruitment, name) or code() for name in _CODES}
    recruitment = replace(spec.recruitment, **codes)
    return replace(spec, recruitment=recruitment, waves=[spec.waves[0], *later])


def _refuse_borrowed_credit(study: Study) -> None:
    """At SONA and Connect the address says which study credits a person, and copies keep it."""
    spec = spec_of(study)
    if study.opened_at or spec.recruitment.source not in ("sona", "connect"):
        return
    opened = Study.objects.exclude(opened_at=None)
    others = opened.filter(spec__recruitment__source=spec.recruitment.source)
    if any(set(spec.completion_urls) & set(spec_of(other).completion_urls) for other in others):
        raise InputError(
            "Another study here has the same completion address, and would get the credit. "
            "Set this study's own, for each wave."
        )


def _attach_banks(study: Study, spec: StudySpec, user: User | None) -> None:
    """Pin each block's bank and parameters, and check that its design fits them."""
    # A renamed or added block is scored as the study's other blocks on its bank are.
    in_use = dict(study.block_banks.values_list("bank", "parameter_set"))
    study.block_banks.exclude(block__in=[block.name for block in spec.tests]).delete()
    # A wave that forbids repeats must find new templates after all the waves before it.
    sittings = max((n for n, w in enumerate(spec.waves, 1) if not w.allow_repeats), default=1)
    tables = {}
    for block in spec.tests:
        pinned = study.block_banks.filter(block=block.name, bank__name=block.bank).first()
        if pinned is None:
            bank = find_bank(block.bank, user)
            version = bank.parameter_sets.filter(pk=in_use.get(bank.pk) or 0).first()
            pinned, _ = study.block_banks.update_or_create(
                block=block.name,
                defaults={"bank": bank, "parameter_set": version or bank.latest_parameters()},
            )
        tables[block.name] = item_table(pinned.bank, pinned.parameter_set)
    designs = build_designs(spec.tests, tables)
    adaptive = [block for block in spec.tests if isinstance(designs[block.name], AdaptiveDesign)]
    for block in spec.tests:
        # Adaptive tests on one bank draw on the same families.
        sharing = sum(other.bank == block.bank for other in adaptive) if block in adaptive else 1
        if not designs[block.name].lasts(sittings * sharing):
            raise InputError(
                f"Block {block.name} has too few templates for {sittings} waves without repeats. "
                "Use forms that share no template (preset mars-retest), or allow repeats."
            )


def _attach_waves(study: Study, spec: StudySpec) -> None:
    dropped = study.waves.filter(number__gt=len(spec.waves))
    if dropped.filter(sittings__kind=Sitting.Kind.REAL).exists():
        raise InputError("A wave that people have entered cannot be removed.")
    dropped.delete()
    for number in range(study.waves.count() + 1, len(spec.waves) + 1):
        wave = Wave.objects.create(study=study, number=number)
        Places.objects.bulk_create(Places(wave=wave, kind=kind) for kind in Sitting.Kind)
