from ninthcell.assessments.models.bank import Bank, Item, ParameterSet, Stimulus
from ninthcell.assessments.models.job import Job, JobFile
from ninthcell.assessments.models.response import AnswerSheet, Response
from ninthcell.assessments.models.score import Score
from ninthcell.assessments.models.sitting import Places, Sitting
from ninthcell.assessments.models.study import (
    BlockBank,
    Invitation,
    LogEntry,
    Membership,
    Study,
    Wave,
)

__all__ = [
    "AnswerSheet",
    "Bank",
    "BlockBank",
    "Invitation",
    "Item",
    "Job",
    "JobFile",
    "LogEntry",
    "Membership",
    "ParameterSet",
    "Places",
    "Response",
    "Score",
    "Sitting",
    "Stimulus",
    "Study",
    "Wave",
]
