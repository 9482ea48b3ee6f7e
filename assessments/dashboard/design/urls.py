from django.urls import include, path
from django.views.generic import RedirectView

from ninthcell.assessments.dashboard.design import (
    lifecycle,
    new_study,
    overview,
    questionnaires,
    study_settings,
    timed_tests,
)

_QUESTIONNAIRE = "questionnaires/<slug:block>/"
_design = [
    path("", overview.show_design, name="study-design"),
    path("study.toml", overview.download, name="design-download"),
    path("preview/<int:number>/", overview.preview, name="design-preview"),
    path("settings/<slug:section>/", study_settings.edit_section, name="design-section"),
    path("blocks/<slug:block>/move/", overview.move_block, name="design-move-block"),
    path("new-test/", timed_tests.add_test, name="design-add-test"),
    path("tests/<slug:block>/puzzles/", timed_tests.edit_puzzles, name="design-puzzles"),
    path("tests/<slug:block>/timing/", timed_tests.edit_protocol, name="design-timing"),
    path("new-questionnaire/", questionnaires.add_questionnaire, name="design-add-questionnaire"),
    path(_QUESTIONNAIRE, questionnaires.edit_questionnaire, name="design-questionnaire"),
    path(
        f"{_QUESTIONNAIRE}new-questions/", questionnaires.add_questions, name="design-add-questions"
    ),
    path(
        f"{_QUESTIONNAIRE}questions/<slug:question>/",
        questionnaires.edit_question,
        name="design-question",
    ),
    path(
        f"{_QUESTIONNAIRE}questions/<slug:question>/move/",
        questionnaires.move_question,
        name="design-move-question",
    ),
]

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="studies"), name="home"),
    path("studies/", lifecycle.list_studies, name="studies"),
    path("new-study/", new_study.new_study, name="study-new"),
    path("studies/<slug:name>/status/", lifecycle.set_status, name="study-status"),
    path("studies/<slug:name>/delete/", lifecycle.delete, name="study-delete"),
    path("studies/<slug:name>/design/", include(_design)),
]
