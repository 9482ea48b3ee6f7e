import re
from collections import Counter
from functools import cache
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import pytest

from tests.docs.manual import PAGES, tokens
from tests.shared import REPOSITORY


@cache
def anchors(page):
    """As GitHub makes them from headings, numbering those that repeat."""
    parsed, seen, found = tokens(page), Counter(), set()
    for opening, inline in pairwise(parsed):
        if opening.type == "heading_open":
            words = "".join(child.content for child in inline.children)
            slug = re.sub(r"[^\w\- ]", "", words.lower()).replace(" ", "-")
            found.add(f"{slug}-{seen[slug]}" if seen[slug] else slug)
            seen[slug] += 1
    return found


def broken_links(page):
    inlines = [child for token in tokens(page) for child in token.children or ()]
    addresses = [child.attrs.get("href") or child.attrs.get("src") for child in inlines]
    broken = []
    for address in filter(None, addresses):
        link = urlsplit(address)
        if link.scheme:
            continue
        target = page.parent / unquote(link.path) if link.path else page
        if not target.exists() or (link.fragment and unquote(link.fragment) not in anchors(target)):
            broken.append(address)
    return broken


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY)))
def test_every_relative_link_and_anchor_leads_somewhere(page):
    assert broken_links(page) == []


def test_broken_links_are_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# The `θ` scale\n\n[a](#the-θ-scale) [b](#scale) ![c](gone.png) [d](page.md)")
    assert broken_links(page) == ["#scale", "gone.png"]
