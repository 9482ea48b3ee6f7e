from ninthcell.assessments.models.account import AccountInvitation, PasswordAttempt
from ninthcell.assessments.models.bank import Bank, Item, ParameterSet, Stimulus
from ninthcell.assessments.models.job import Job, JobFile
from ninthcell.assessments.models.payment import CopiedList, Payment, Payout, Submission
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
from ninthcell.assessments.models.summary import SummaryShare, WaveSummary

__all__ = [
    "AccountInvitation",
    "AnswerSheet",
    "Bank",
    "BlockBank",
    "CopiedList",
    "Invitation",
    "Item",
    "Job",
    "JobFile",
    "LogEntry",
    "Membership",
    "ParameterSet",
    "PasswordAttempt",
    "Payment",
    "Payout",
    "Places",
    "Response",
    "Score",
    "Sitting",
    "Stimulus",
    "Study",
    "Submission",
    "SummaryShare",
    "Wave",
    "WaveSummary",
]
