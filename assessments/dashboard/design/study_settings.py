"""The forms for a study's own settings and texts."""

from django.http import Http404, HttpResponse

from ninthcell.assessments.dashboard.access import Role, StudyRequest, study_view
from ninthcell.assessments.dashboard.design.editing import Editor, edit, spec_data
from ninthcell.assessments.dashboard.design.sections import SECTIONS
from ninthcell.assessments.dashboard.design.text_sections import DEFAULT_TEXTS, TEXT_SECTIONS
from ninthcell.assessments.domain.spec import StudySpec
from ninthcell.assessments.domain.texts import Texts
from ninthcell.assessments.models import Study


@study_view(Role.VIEWER)
def edit_section(request: StudyRequest, study: Study, section: str) -> HttpResponse:
    data = spec_data(study)
    if section in SECTIONS:
        editor = Editor(*SECTIONS[section], StudySpec, data, asks_why=section == "exclusions")
    elif section in TEXT_SECTIONS:
        texts, before = data["texts"], dict(data["texts"])

        def restore_emptied() -> None:
            texts.update({n: DEFAULT_TEXTS[n] for n in texts if before[n] and not texts[n]})

        editor = Editor(*TEXT_SECTIONS[section], Texts, texts, "texts.", restore_emptied)
    else:
        raise Http404
    return edit(request, study, data, editor)
