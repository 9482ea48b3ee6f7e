"""Where each of the participant's texts appears."""

import re

from msgspec.structs import asdict

from ninthcell.assessments.dashboard.design.fields import Setting
from ninthcell.assessments.dashboard.design.sections import Section
from ninthcell.assessments.dashboard.design.settings_form import Group
from ninthcell.assessments.domain.texts import Texts

DEFAULT_TEXTS: dict[str, str] = asdict(Texts())
MARKDOWN = "Pages take Markdown: # Heading, **bold**, - lists and [links](https://example.org)."
_ADVICE = f"{MARKDOWN} Empty a field to get its English text back."
_LINE_LENGTH = 55

_CONSENT = {
    "consent": "Consent page",
    "agree": "Button to agree",
    "decline": "Button to decline",
    "declined": "Page after declining",
}
_OTHERS = {
    "Before the test": {
        "instructions": "Instructions",
        "bonus": "Sentence about the bonus, if there is one",
        "ready": "Page after the practice",
        "proceed": "Button to go on",
    },
    "Puzzles and questions": {
        "practice": "Heading of a practice puzzle",
        "right": "Feedback on a right answer",
        "wrong": "Feedback on a wrong answer",
        "interrupted": "Back after a puzzle’s time ran out",
        "try_again": "Prompt to retry a practice puzzle",
        "puzzle": "The grid’s name, for screen readers",
        "option": "An option’s name, for screen readers",
        "optional": "Mark on an optional question",
    },
    "The end": {
        "finished": "Last page",
        "score": "The score, if it is shown",
        "code": "Words before the code",
        "leave": "Link back to the recruiter",
    },
    "Device and connection": {
        "enlarge": "The window is too small",
        "cannot_enlarge": "Button for a window that cannot grow",
        "unfit": "The device is unfit",
        "broken": "Images keep failing to load",
        "no_script": "JavaScript is off",
        "reconnecting": "The connection has dropped",
        "outage": "The connection stays down",
        "researcher": "Stands for the contact, if there is none",
    },
    "Turning people away": {
        "not_open": "The study is not open",
        "full": "The study is full",
        "not_invited": "They are not on the allowlist",
        "already_started": "They started with another link or browser",
        "missing_id": "Their link has no id",
        "raw_placeholder": "Their link has a placeholder for an id",
        "crowded": "Too many came from their network",
    },
}


def _setting(name: str, label: str) -> Setting:
    default = DEFAULT_TEXTS[name]
    filled = ", ".join(re.findall(r"\{\w+\}", default))
    rows = sum(1 + len(line) // _LINE_LENGTH for line in default.split("\n"))
    rows = 16 if name == "consent" else rows
    return Setting(name, label, filled and f"Filled in: {filled}", rows=rows if rows > 1 else 0)


def _group(title: str, labels: dict[str, str], text: str = "") -> Group:
    return Group(title, [_setting(name, label) for name, label in labels.items()], text)


TEXT_SECTIONS = {
    "consent": Section(
        "Consent",
        [
            _group(
                "Before anything is recorded",
                _CONSENT,
                "Use the text that your ethics board approved. The one given lists what Ninthcell "
                f"records. {_ADVICE}",
            )
        ],
    ),
    "texts": Section(
        "Other texts",
        [
            _group(title, labels, "" if number else _ADVICE)
            for number, (title, labels) in enumerate(_OTHERS.items())
        ],
    ),
}
