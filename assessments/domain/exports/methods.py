"""A methods paragraph, with the study's own counts and settings."""

from ninthcell import __version__
from ninthcell.assessments.domain.exports.items import BlockItems
from ninthcell.assessments.domain.exports.tally import Tally
from ninthcell.assessments.domain.spec import Forms, Sets, StudySpec
from ninthcell.assessments.models import Sitting
from ninthcell.scoring.rules import ExclusionRules

_SOURCES = {
    "prolific": "through Prolific",
    "sona": "through SONA",
    "connect": "through CloudResearch Connect",
    "anonymous": "through an anonymous link",
    "personal": "through personal links",
    "handoff": "through a hand-off from another tool",
}
REASON_WORDS = {
    "rapid": "rapid answers",
    "timeouts": "timeouts",
    "small_window": "a small window",
    "technical_fault": "technical faults",
    "attention_check": "attention checks",
}


def methods_paragraph(spec: StudySpec, blocks: list[BlockItems], tally: Tally, kind: str) -> str:
    source = f"recruited {_SOURCES[spec.recruitment.source]}"
    sentences = [
        f"Participants were {source if kind == Sitting.Kind.REAL else 'simulated, not real,'} "
        f"and tested online with Ninthcell {__version__}.",
        *(sentence for block in blocks for sentence in (_procedure(block), _scoring(block))),
        _bonus(spec),
        _rules(spec),
        *(_flow(tally, wave, len(spec.waves)) for wave in range(1, len(spec.waves) + 1)),
    ]
    return " ".join(filter(None, sentences))


def _procedure(block: BlockItems) -> str:
    test, design = block.spec, block.spec.design
    if isinstance(design, Forms):
        lengths = " or ".join(map(str, sorted({len(form) for form in design.forms.values()})))
        items = f"a fixed form of {lengths} items"
        if len(design.forms) > 1:
            items = f"one of {len(design.forms)} forms of {lengths} items, in balanced assignment,"
    elif isinstance(design, Sets):
        items = f"{len(design.sets)} items, one from each set of templates,"
    else:
        items = f"up to {design.rules.max_items} adaptively chosen items"
    return (
        f"In the block “{test.name}” each person took {items} from the bank "
        f"“{block.pinned.bank.name}”. Each item followed {test.fixation_ms:,} ms of fixation and "
        f"stayed for at most {test.limit_ms / 1000:g} s, with its options in random order and "
        f"{'with' if test.feedback else 'without'} feedback. A timeout was scored as wrong."
    )


def _scoring(block: BlockItems) -> str:
    version = block.pinned.parameter_set
    if version is None or block.parameters.empty:
        return "Its score is the number correct."
    sentence = (
        "Ability (θ) was estimated as the posterior mean (EAP) under a standard normal prior, with "
        f"item parameters fixed at version {version.version} of the bank's."
    )
    if block.items.provisional:
        sentence += (
            " These scores are provisional: the parameters were predicted and not calibrated, and "
            "the response curves were averaged over their error."
        )
    return sentence


def _bonus(spec: StudySpec) -> str:
    amount = f"{spec.bonus.maximum:.2f} {spec.bonus.currency}"
    return f"Performance earned a bonus of up to {amount}." if spec.bonus.maximum else ""


def _rules(spec: StudySpec) -> str:
    rules: ExclusionRules = spec.exclusions
    screened = [test.name for test in spec.tests if test.screened]
    scope = f" (per {rules.counts_per_trials} in longer tests)" if rules.counts_per_trials else ""
    if len(spec.tests) > 1:
        scope += " in " + " or ".join(f"“{name}”" for name in screened)
    has_checks = any(q.expected for b in spec.blocks for q in getattr(b, "questions", ()))
    grounds = [
        (
            rules.rapid_trials * bool(screened),
            f"answers faster than {rules.rapid_seconds:g} s{scope}",
        ),
        (rules.timeouts * bool(screened), f"timeouts{scope}"),
        (
            rules.small_window_trials,
            f"trials in a window under {spec.device.min_width} × {spec.device.min_height} px",
        ),
        (rules.technical_faults, "technical faults"),
        (rules.failed_attention_checks * has_checks, "failed attention checks"),
    ]
    listed = [f"{count} or more {what}" for count, what in grounds if count]
    return f"People were excluded for any of: {'; '.join(listed)}." if listed else ""


def _flow(tally: Tally, wave: int, waves: int) -> str:
    def count(name: str) -> int:
        return tally.counts[wave, name]

    reasons = [
        f"{count(name):,} for {words}" for name, words in REASON_WORDS.items() if count(name)
    ]
    why = f" ({', '.join(reasons)}; a person can have several reasons)" if reasons else ""
    overrides = f" A researcher set {count('overridden'):,} of these verdicts."
    return (
        f"{f'In wave {wave}, of' if waves > 1 else 'Of'} {count('arrived'):,} who opened the link, "
        f"{count('consented'):,} consented and {count('finished'):,} finished. The number then "
        f"excluded was {count('excluded'):,}{why}, which left {count('usable'):,} for analysis."
    ) + (overrides if count("overridden") else "")
