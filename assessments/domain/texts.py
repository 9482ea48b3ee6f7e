"""Every text that a participant sees. Each can be replaced in a study's `[texts]` table."""

from markdown_it import MarkdownIt
from msgspec import Struct

# Researchers' text may use Markdown, but never HTML or images from other sites.
_markdown = MarkdownIt("commonmark", {"html": False, "breaks": True}).disable("image")


class Texts(Struct, frozen=True, forbid_unknown_fields=True):
    """Those in `PAGES` are Markdown. Names in braces, such as {code}, are filled in."""

    consent: str = (
        "# Puzzle study\n\n"
        "You are invited to solve some visual puzzles for research on reasoning.\n\n"
        "We record your answers, how long they take, your window size, how you answer "
        "(mouse, touch or keyboard) and whether you leave the page. If a recruiting service "
        "sent you, we also record the id it gave you. We do not record your IP address.\n\n"
        "Taking part is voluntary, and you may stop at any time by closing this page."
    )
    agree: str = "I agree"
    decline: str = "I do not agree"
    instructions: str = (
        "# How it works\n\n"
        "Each puzzle is a grid with one piece missing. Work out the pattern, then choose the "
        "piece that completes it. Click or tap a piece, or press its number key.\n\n"
        "You have **{seconds} seconds** for each puzzle, and a countdown appears near the end. "
        "Take care over each one. If time is running out, make your best guess."
    )
    bonus: str = "The better you do, the larger your bonus, up to {bonus}."
    ready: str = (
        "# Ready?\n\nThat was the practice. There are up to {count} puzzles now, and each is timed."
    )
    interrupted: str = (
        "# Welcome back\n\nThe time for one puzzle ran out while you were away. "
        "Continue when you are ready."
    )
    proceed: str = "Continue"
    practice: str = "Practice {number} of {count}"
    right: str = "Correct"
    wrong: str = "Not correct"
    try_again: str = "Not quite. Have another look."
    puzzle: str = "Puzzle"
    option: str = "Option {number}"
    optional: str = "optional"
    finished: str = "# Thank you\n\nYou have finished, and your answers are saved."
    score: str = "You solved {correct} of {count} puzzles."
    declined: str = "# You have chosen not to take part\n\nThank you for your time."
    code: str = "Your code is"
    leave: str = "Return to where you came from"
    enlarge: str = (
        "# Please enlarge this window\n\n"
        "The puzzles need at least {width} × {height} pixels. Maximise the window or zoom out, "
        "and the study will go on."
    )
    cannot_enlarge: str = "I cannot make it larger"
    unfit: str = (
        "# This device cannot show the puzzles\n\n"
        "They need a computer or a large tablet, with an up-to-date browser. "
        "Open the same link on one to take part."
    )
    broken: str = (
        "# The puzzles are not loading\n\n"
        "Your answers so far are saved. Reload this page, or open the same link in another "
        "browser. If that does not help, contact {contact}."
    )
    reconnecting: str = "Reconnecting. Please keep this page open."
    outage: str = (
        "The server cannot be reached. Keep this page open and it will go on when it can. "
        "If it does not, contact {contact} and quote {reference}."
    )
    researcher: str = "the researcher who invited you"
    missing_id: str = (
        "# This link is incomplete\n\n"
        "It lacks your participant id ({parameter}). Go back to the site that invited you and "
        "open the study from there."
    )
    raw_placeholder: str = (
        "# This link was not filled in\n\n"
        "It has a placeholder where your participant id should be ({parameter}). Open the study "
        "from the site that invited you, rather than from a copied address."
    )
    already_started: str = (
        "# You have already started this study\n\n"
        "Go on with the link and the browser that you used then, or contact {contact}."
    )
    not_invited: str = (
        "# This study is by invitation\n\nIf you were invited, please contact {contact}."
    )
    not_open: str = "# This study is not open\n\nIt is not taking participants at the moment."
    full: str = "# This study is full\n\nAll its places are taken. One may become free later."
    crowded: str = (
        "# Too many people have joined from your network\n\n"
        "Please try again later, or contact {contact}."
    )
    no_script: str = "This study needs JavaScript. Please turn it on and reload the page."


PAGES = frozenset(
    name
    for name, default in zip(Texts.__struct_fields__, Texts.__struct_defaults__, strict=True)
    if default.startswith("# ")
)


def fill(text: str, **values: object) -> str:
    """Unlike `str.format`, this leaves any other braces in a researcher's text alone."""
    for name, value in values.items():
        text = text.replace(f"{{{name}}}", str(value))
    return text


def to_html(markdown: str) -> str:
    html: str = _markdown.render(markdown)
    return html
