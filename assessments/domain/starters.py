"""Ready-made questions, which a researcher adds to a questionnaire and then rewords."""

from ninthcell.assessments.domain.questions import Question

_WITHHELD = "I would rather not say"

AGREEMENT = [
    "Strongly disagree",
    "Disagree",
    "Neither agree nor disagree",
    "Agree",
    "Strongly agree",
]

DEMOGRAPHICS = [
    Question(
        "age", "number", "How old are you, in years?", required=False, minimum=10, maximum=120
    ),
    Question(
        "gender",
        "choice",
        "Which of these best describes your gender?",
        ["Woman", "Man", "Non-binary", "Another description", _WITHHELD],
    ),
    Question(
        "education",
        "choice",
        "What is the highest level of education that you have completed?",
        [
            "Less than secondary school",
            "Secondary or high school",
            "Vocational training or some university",
            "Bachelor's degree",
            "Master's or doctoral degree",
            _WITHHELD,
        ],
    ),
    Question(
        "colour_vision",
        "choice",
        "Do you have trouble telling some colours apart?",
        ["No", "Yes", "I am not sure", _WITHHELD],
    ),
]

# One of each kind that Prolific accepts: an explicit instruction, and a nonsense statement.
ATTENTION_CHECKS = [
    Question(
        "check_instruction",
        "likert",
        "To show that you are reading, please choose “Disagree” for this item.",
        AGREEMENT,
        expected="Disagree",
    ),
    Question(
        "check_nonsense",
        "choice",
        "I walk to the Moon and back every morning before breakfast.",
        ["True", "False"],
        expected="False",
    ),
]
