"""The manual's pages, as a Markdown parser sees them."""

import re

from markdown_it import MarkdownIt

from tests.shared import REPOSITORY

PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/**/*.md")])


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def blocks(name, *languages):
    """The code blocks of docs/NAME.md. An indented block has the language ""."""
    found = tokens(REPOSITORY / "docs" / f"{name}.md")
    return [t.content for t in found if t.type in ("fence", "code_block") and t.info in languages]


def commands(name):
    lines = "".join(blocks(name, "sh", "")).replace("\\\n", "").splitlines()
    found = [line for line in lines if re.match(r"(\w+=\S+ )?ninthcell ", line)]
    assert found
    return found
