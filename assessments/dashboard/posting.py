"""Reading what a researcher sent, and showing them the domain's refusals."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from django import forms
from django.contrib import messages
from django.http import HttpRequest

from ninthcell.scoring.errors import InputError

F = TypeVar("F", bound=forms.BaseForm)


def form_for(request: HttpRequest, form_class: type[F], **arguments: Any) -> F:
    """Bound to what was posted, if anything was."""
    if request.method == "POST":
        return form_class(data=request.POST, files=request.FILES, **arguments)
    return form_class(**arguments)


def as_id(text: str | None) -> int | None:
    """None unless it is a number that the database can hold."""
    return int(text) if text and text.isdecimal() and len(text) < 19 else None


@contextmanager
def refusals_on(form: forms.BaseForm, field: str | None = None) -> Iterator[None]:
    """The page then goes on to show the form again, with all that was typed."""
    try:
        yield
    except InputError as error:
        form.add_error(field, as_sentence(error))


@contextmanager
def refusals_as_messages(request: HttpRequest) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        messages.error(request, as_sentence(error))


def as_sentence(error: InputError) -> str:
    text = str(error).replace("`", "")
    first = text.partition(" ")[0]
    # A file's name keeps its case.
    start = first.capitalize() if first.isalpha() and first.islower() else first
    return start + text[len(first) :] + ("" if text.endswith((".", "?", "…")) else ".")
