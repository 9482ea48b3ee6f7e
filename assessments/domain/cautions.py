"""What a researcher should know before trusting a study's scores."""

from ninthcell.assessments.domain.spec import Device, StudySpec, TimedTest
from ninthcell.assessments.domain.studies import spec_of
from ninthcell.assessments.models import Bank, BlockBank, Study
from ninthcell.scoring.rules import ExclusionRules

PROVISIONAL = (
    "Scores are provisional: their item parameters are predicted, and not calibrated on people."
)
# With the milliseconds in the unit that each is told in.
_TIMINGS = {
    "limit_ms": ("allows {:,g} s a puzzle", 1000),
    "fixation_ms": ("has {:,g} ms of fixation", 1),
    "countdown_ms": ("counts down {:,g} s", 1000),
    "feedback_ms": ("shows feedback for {:,g} ms", 1),
}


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
    if pinned.parameter_set and pinned.parameter_set.simulated:
        notes.append(f"The parameters of block {block.name} were fitted to simulated people.")
    if pinned.bank.kind == Bank.Kind.TABLE:
        return notes
    usual = TimedTest(block.name, block.bank, block.design)
    departures = {}
    for name, (words, unit) in _TIMINGS.items():
        own, calibrated = getattr(block, name) / unit, getattr(usual, name) / unit
        departures[f"{words.format(own)}, not {calibrated:,g}"] = own != calibrated
    departures |= {
        "gives feedback on scored trials": block.feedback,
        "has no practice": not (
            block.practice and pinned.bank.items.filter(practice=True).exists()
        ),
        "is not screened for rapid answers and timeouts": not block.screened,
    }
    return notes + _departures(departures, f"block {block.name} ")


def _study_departures(spec: StudySpec) -> list[str]:
    device, usual = spec.device, Device()
    rules, published = spec.exclusions, ExclusionRules()
    thresholds = ("rapid_seconds", "rapid_trials", "timeouts", "small_window_trials")
    is_smaller = device.min_width < usual.min_width or device.min_height < usual.min_height
    departures = {
        "phones are allowed": device.allow_phones,
        f"windows under {usual.min_width} × {usual.min_height} are allowed": is_smaller,
        "there is no bonus for performance": not spec.bonus.maximum,
        "the exclusion thresholds differ": any(
            getattr(rules, name) != getattr(published, name) for name in thresholds
        ),
    }
    return _departures(departures)


def _departures(departs: dict[str, bool], subject: str = "") -> list[str]:
    found = (words for words, does in departs.items() if does)
    return [f"Departure from the calibrated protocol: {subject}{words}." for words in found]
