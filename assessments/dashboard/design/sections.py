"""The words that explain a study's own settings."""

from typing import NamedTuple

from ninthcell.assessments.dashboard.design.fields import Setting
from ninthcell.assessments.dashboard.design.settings_form import Group


class Section(NamedTuple):
    title: str
    groups: list[Group]


SOURCES = {
    "prolific": "Prolific",
    "sona": "SONA",
    "connect": "CloudResearch Connect",
    "anonymous": "One anonymous link for everyone",
    "personal": "A personal link for each person",
    "handoff": "A hand-off from another tool, such as Qualtrics",
}
CODE_FORMAT = "Up to 40 letters, digits, hyphens and underscores."

_BASICS = [
    Group(
        "What participants see",
        [
            Setting("title", "Title", "Shown in the participant’s browser tab."),
            Setting(
                "contact",
                "Contact",
                "Whom participants should write to if something goes wrong, such as an email "
                "address.",
            ),
            Setting(
                "show_score",
                "Show the score at the end",
                "How many puzzles they solved. In a study with a retest, this may change how they "
                "try next time.",
            ),
        ],
    ),
    Group(
        "Language",
        [
            Setting(
                "language",
                "Language code",
                "Such as en, de or pt-BR. Screen readers and fonts depend on it.",
            ),
            Setting(
                "direction",
                "Direction of text",
                choices={"ltr": "Left to right", "rtl": "Right to left"},
            ),
        ],
        "These do not translate anything. Enter your translations under Consent and Other texts.",
    ),
]

_RECRUITMENT = [
    Group(
        "Where participants come from",
        [
            Setting(
                "recruitment.source",
                "Recruiter",
                "The Recruit tab then gives the address to paste and the steps to follow.",
                SOURCES,
            ),
            Setting(
                "recruitment.also_anonymous",
                "Also admit people without an id",
                "Anyone who has the bare link can then take part, more than once, and cannot be "
                "paid or retested.",
            ),
            Setting(
                "recruitment.id_parameter",
                "Name of the id in the link",
                f"Leave empty for the recruiter’s usual name. {CODE_FORMAT}",
            ),
        ],
    ),
    Group(
        "When someone finishes",
        [
            Setting(
                "recruitment.completion_code",
                "Completion code",
                "Shown only once every answer is saved. Leave empty for a new random one. "
                f"{CODE_FORMAT}",
            ),
            Setting(
                "recruitment.completion_url",
                "Completion address",
                "Where to send them. {id} and {code} are filled in. Prolific needs none. For "
                "SONA, paste its client-side completion URL and end it in survey_code={id}. For "
                "Connect, paste the project’s redirect.",
            ),
        ],
    ),
    Group(
        "When someone cannot take part",
        [
            Setting("recruitment.no_consent_code", "Code for no consent", CODE_FORMAT),
            Setting("recruitment.no_consent_url", "Address for no consent"),
            Setting("recruitment.unfit_device_code", "Code for an unfit device", CODE_FORMAT),
            Setting("recruitment.unfit_device_url", "Address for an unfit device"),
        ],
        "Prolific needs no addresses. With other recruiters, people without an address to go to "
        "are thanked and get no code.",
    ),
    Group(
        "Places",
        [
            Setting(
                "abandon_minutes",
                "Minutes before a silent place is released",
                "Someone who comes back later can still finish.",
            ),
            Setting(
                "recruitment.arrivals_per_address",
                "Arrivals an hour from one network",
                "Keeps one machine from filling the study. 0 sets it from the number of places. "
                "Raise it for a large class on one network.",
                zero="Automatic",
            ),
        ],
        "Each wave’s places, target and dates are on the Recruit tab.",
    ),
]

_DEVICE = [
    Group(
        "Window and device",
        [
            Setting(
                "device.min_width",
                "Least window width (pixels)",
                "The calibrated protocol asks for 640.",
            ),
            Setting(
                "device.min_height",
                "Least window height (pixels)",
                "The calibrated protocol asks for 620.",
            ),
            Setting(
                "device.allow_phones",
                "Allow phones",
                "The MaRs-IB was not calibrated on phones. To fit them, also lower the width to "
                "about 350.",
            ),
        ],
        "People are told before consent if their device is unfit, and can go on from another.",
    ),
]

_EXCLUSIONS = [
    Group(
        "Rapid answers and timeouts",
        [
            Setting(
                "exclusions.rapid_seconds",
                "An answer is rapid under (seconds)",
                "Published value: 3.",
            ),
            Setting(
                "exclusions.rapid_trials",
                "Rapid answers that exclude",
                "Published value: 4.",
                zero="Off",
            ),
            Setting(
                "exclusions.timeouts", "Timeouts that exclude", "Published value: 4.", zero="Off"
            ),
            Setting(
                "exclusions.counts_per_trials",
                "Those counts are per this many trials",
                "With 16, a count of 4 becomes 8 in a test of 32 puzzles. With 0, the counts hold "
                "for any length.",
                zero="Any length",
            ),
        ],
        "A person is excluded on reaching a count, and 0 turns that rule off. Exclusion is from "
        "analysis only, and never affects payment.",
    ),
    Group(
        "Other rules",
        [
            Setting(
                "exclusions.small_window_trials",
                "Trials in a small window that exclude",
                zero="Off",
            ),
            Setting(
                "exclusions.technical_faults",
                "Technical faults that exclude",
                "Trials lost to a broken image or the like. They are never scored as wrong.",
                zero="Off",
            ),
            Setting(
                "exclusions.failed_attention_checks",
                "Failed attention checks that exclude",
                zero="Off",
            ),
            Setting("exclusions.unfinished", "Exclude those who did not finish"),
        ],
    ),
]

_BONUS = [
    Group(
        "Bonus for performance",
        [
            Setting(
                "bonus.maximum",
                "Largest bonus",
                "An amount such as 0.75, not cents. 0 is no bonus.",
            ),
            Setting(
                "bonus.currency",
                "Currency",
                "Three capital letters, such as USD or GBP. Use your recruiter account’s.",
            ),
        ],
        "Each person earns the largest bonus times their proportion correct, or times their "
        "percentile in an adaptive test. Up to two technical faults are not held against them. "
        "The MaRs-IB was calibrated with such a bonus. You pay it at the recruiter, from the "
        "list on the Pay tab.",
    ),
]

SECTIONS = {
    "basics": Section("Basics", _BASICS),
    "bonus": Section("Bonus", _BONUS),
    "recruitment": Section("Recruiter and codes", _RECRUITMENT),
    "exclusions": Section("Exclusion rules", _EXCLUSIONS),
    "device": Section("Device", _DEVICE),
}
