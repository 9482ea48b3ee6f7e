"""Sending a page's form as a browser would, with the values that the page drew."""

from html.parser import HTMLParser

from django.contrib.auth.models import User
from django.contrib.messages import get_messages
from django.test import Client

from ninthcell.assessments.domain import studies
from ninthcell.assessments.domain.presets import preset_spec
from ninthcell.assessments.models import Study


class _Controls(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values, self._open = {}, None

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "option":
            if self._open and ("selected" in given or self._open not in self.values):
                self.values[self._open] = given["value"]
        elif tag in ("input", "select", "textarea") and "disabled" not in given:
            self._open = None if tag == "input" else given["name"]
            is_tick = given.get("type") in ("checkbox", "radio")
            if (
                tag == "input"
                and given.get("type") != "file"
                and (not is_tick or "checked" in given)
            ):
                # A one-line field drops line breaks.
                value = given.get("value", "on" if is_tick else "")
                self.values[given["name"]] = value.replace("\n", "")

    def handle_data(self, text):
        if self._open and self.lasttag == "textarea":
            self.values[self._open] = text.removeprefix("\n").replace("\n", "\r\n")

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self._open = None


def drawn(client, url):
    response = client.get(url)
    assert response.status_code == 200
    controls = _Controls()
    controls.feed(response.text)
    return controls.values


def submit(client, url, **changes):
    """None clears a checkbox."""
    values = drawn(client, url) | changes
    return client.post(url, {name: value for name, value in values.items() if value is not None})


def saved(client, url, **changes):
    response = submit(client, url, **changes)
    assert response.status_code == 302, response.context["form"].errors
    return response


def refusal(client, url, **changes):
    response = submit(client, url, **changes)
    assert response.status_code == 200
    return " ".join(text for errors in response.context["form"].errors.values() for text in errors)


def said(response):
    return " ".join(map(str, get_messages(response.wsgi_request)))


def draft(user, preset="demo", name="study"):
    return studies.create_study(name, preset_spec(preset), user)


def stored(name="study"):
    return studies.spec_of(Study.objects.get(name=name))


def colleague(name, study=None, role=None, **fields):
    """A signed-in client, with the account as `user`."""
    client = Client()
    client.user = User.objects.create_user(name, **fields)
    if role:
        study.memberships.create(user=client.user, role=role)
    client.force_login(client.user)
    return client
