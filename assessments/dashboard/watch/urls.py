from django.urls import path

from ninthcell.assessments.dashboard.watch import items, overview, people, person, rehearsals

_STUDY = "studies/<slug:name>/"
_PERSON = f"{_STUDY}people/<slug:participant>/"

urlpatterns = [
    path(_STUDY, overview.overview, name="study"),
    path(f"{_STUDY}rehearse/", rehearsals.start, name="study-rehearse"),
    path(f"{_STUDY}rehearse/discard/", rehearsals.discard, name="study-discard-simulated"),
    path(f"{_STUDY}people/", people.people, name="study-people"),
    path(_PERSON, person.person, name="study-person"),
    path(f"{_PERSON}verdict/", person.override, name="study-override"),
    path(f"{_PERSON}erase/", person.erase, name="study-erase"),
    path(f"{_STUDY}items/", items.items, name="study-items"),
    path(f"{_STUDY}items/<int:item_id>/", items.item, name="study-item"),
]
