"""What a researcher should know before trusting a study's scores."""

from ninthcell.assessments.domain.spec import Device, StudySpec, TimedTest
from ninthcell.assessments.domain.studies import spec_of
from ninthcell.assessments.models import Bank, BlockBank, Study
from ninthcell.scoring.rules import ExclusionRules

PROVISIONAL = (
    "Scores are provisional: their item parameters are predicted, and not calibrated on people."
)


def cautions(study: Study) -> list[str]:
    """Provisional parameters, the banks' caveats, and departures from the calibrated protocol."""
    spec = spec_of(study)
    pinned = study.block_banks.select_related("bank", "parameter_set")
    banks = {entry.block: entry for entry in pinned.defer("parameter_set__columns")}
    notes = [note for block in spec.tests for note in _about_block(block, banks[block.name])]
    if any(entry.bank.kind == Bank.Kind.MARS for entry in banks.values()):
        notes += _study_departures(spec)
    return list(dict.fromkeys(notes))


def _about_block(block: TimedTest, pinned: BlockBank) -> list[str]:
    notes = [pinned.bank.caveat] if pinned.bank.caveat else []
    if pinned.parameter_set is None:
        notes.append(f"The bank {block.bank} has no parameters, so it gives sum scores and no θ.")
    elif pinned.parameter_set.provisional:
        notes.append(PROVISIONAL)
    if pinned.bank.kind == Bank.Kind.TABLE:
        return notes
    usual = TimedTest(block.name, block.bank, block.design)
    has_practice = block.practice and pinned.bank.items.filter(practice=True).exists()
    departures = {
        f"allows {block.limit_ms / 1000:g} s a puzzle, not 30 s": block.limit_ms != usual.limit_ms,
        f"has {block.fixation_ms} ms of fixation, not 1,200": block.fixation_ms
        != usual.fixation_ms,
        f"counts down {block.countdown_ms / 1000:g} s, not 5": block.countdown_ms
        != usual.countdown_ms,
        f"shows feedback for {block.feedback_ms} ms, not 2,000": block.feedback_ms
        != usual.feedback_ms,
        "gives feedback on scored trials": block.feedback,
        "has no practice": not has_practice,
    }
    return notes + [
        f"Departure from the calibrated protocol: block {block.name} {text}."
        for text, departs in departures.items()
        if departs
    ]


def _study_departures(spec: StudySpec) -> list[str]:
    device, usual = spec.device, Device()
    rules, published = spec.exclusions, ExclusionRules()
    thresholds = ("rapid_seconds", "rapid_trials", "timeouts", "small_window_trials")
    departures = {
        "phones are allowed": device.allow_phones,
        "windows under 640 × 620 are allowed": device.min_width < usual.min_width
        or device.min_height < usual.min_height,
        "there is no bonus for performance": not spec.bonus.maximum,
        "the exclusion thresholds differ": any(
            getattr(rules, name) != getattr(published, name) for name in thresholds
        ),
    }
    return [
        f"Departure from the calibrated protocol: {text}."
        for text, departs in departures.items()
        if departs
    ]
