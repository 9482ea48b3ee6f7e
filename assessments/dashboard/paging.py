"""Long lists, a page at a time. dashboard/pagination.html turns the pages."""

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest


def page_of(request: HttpRequest, rows: Any, size: int, name: str = "") -> Any:
    """A Django page, with the addresses of its neighbours.

    Where several lists share a page, `name` is each one's parameter, and the id to scroll to.
    """
    parameter, anchor = name or "page", name and f"#{name}"
    shown = Paginator(rows, size).get_page(request.GET.get(parameter))
    for link, step in (("previous_query", -1), ("next_query", 1)):
        query = request.GET.copy()
        query[parameter] = str(shown.number + step)
        setattr(shown, link, f"?{query.urlencode()}{anchor}")
    return shown
