"""Several long lists on one page, each turned by a parameter and found by an anchor of its name."""

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest


def page_of(request: HttpRequest, name: str, rows: Any, size: int) -> Any:
    """A Django page with the links that results/pager.html needs."""
    shown = Paginator(rows, size).get_page(request.GET.get(name))
    for link, step in (("previous_query", -1), ("next_query", 1)):
        query = request.GET.copy()
        query[name] = str(shown.number + step)
        setattr(shown, link, f"?{query.urlencode()}#{name}")
    return shown
