"""Every exported field, declared once. The codebook and docs/data-dictionary.md come from here."""

from typing import Literal, NamedTuple

from ninthcell.assessments.domain.questions import Question
from ninthcell.assessments.domain.scores import FLAGS
from ninthcell.assessments.domain.spec import Questionnaire
from ninthcell.scoring.screening import REASONS

PLAUSIBLE_VALUES = tuple(f"pv{number}" for number in range(1, 11))


class Field(NamedTuple):
    name: str
    type: Literal["text", "integer", "number", "0/1", "time"]
    description: str
    unit: str = ""


class Table(NamedTuple):
    name: str
    rows: str
    """What one row is."""
    fields: tuple[Field, ...]

    @property
    def columns(self) -> list[str]:
        return [field.name for field in self.fields]


_DECLARED = (
    Field("participant", "text", "The person's pseudonym, the same in every wave."),
    Field("wave", "integer", "The wave, from 1."),
    Field("block", "text", "The block's name in the study file."),
    # Trials
    Field("trial", "integer", "Place in the block, from 1. Attempts at a practice item share one."),
    Field("item_id", "text", "The item's id in its bank; block:id if blocks' banks share ids."),
    Field("outcome", "text", "answered, timed_out or technical_fault."),
    Field("correct", "0/1", "1 if right. A timeout is 0, and a technical fault is blank."),
    Field("rt", "number", "From the frame that showed the item to the answer's input event.", "s"),
    Field("small_window", "0/1", "The window was smaller than the study's minimum."),
    Field("scored", "0/1", "0 for practice, technical faults and an adaptive test's new items."),
    Field("has_parameters", "0/1", "0 if the item is not in parameters, and so not behind theta."),
    Field("choice", "integer", "The option chosen, from 1, in the bank's order. Compare with key."),
    Field("position", "integer", "The place on screen of the option chosen, from 1."),
    Field("option_order", "text", "A digit for each place on screen: the option shown there."),
    Field("step", "integer", "The screen's number within the sitting."),
    Field("interrupted", "0/1", "The page was reloaded or left, so the server timed part of rt."),
    Field("onset_ms", "number", "The browser's clock at onset, since the page loaded.", "ms"),
    Field("served_at", "time", "When the server sent the trial."),
    Field("received_at", "time", "When the server learnt how the trial ended."),
    Field("impossible_time", "0/1", "The browser claimed more time than had passed on the server."),
    Field("window_width", "integer", "Width of the browser's window.", "px"),
    Field("window_height", "integer", "Height of the browser's window.", "px"),
    Field("input_device", "text", "What the answer was given with, such as mouse or keyboard."),
    Field("focus_losses", "integer", "Times that the window lost focus during the trial."),
    Field("hidden_ms", "number", "How long the page was hidden during the trial.", "ms"),
    # Scores
    Field("n_items", "integer", "Scored trials, timeouts included."),
    Field("n_correct", "integer", "The sum score."),
    Field("theta", "number", "EAP ability, prior N(0, 1). Blank without responses or parameters."),
    Field("se", "number", "Posterior SD of theta."),
    Field("lower", "number", "2.5% quantile of the posterior."),
    Field("upper", "number", "97.5% quantile of the posterior."),
    Field("excluded", "0/1", "The sitting's verdict: the override if any, or else the rules'."),
    Field("reasons", "text", f"Rules broken, joined by semicolons: {', '.join(REASONS)}."),
    Field("percentile", "number", "Percentage of N(0, 1) below theta."),
    Field("provisional", "0/1", "Rests on item parameters that are predicted, not calibrated."),
    Field("person_fit", "number", "lz*: near N(0, 1) under the model, and low for misfit."),
    Field("flags", "text", f"For review only, joined by semicolons: {', '.join(FLAGS)}."),
    Field("usable", "0/1", "Finished and not excluded. Analyse these."),
    Field("override", "text", "A researcher's verdict, excluded or retained. Blank if none."),
    Field("form", "text", "The fixed form taken. In sittings, those of all blocks, joined by +."),
    Field("seconds", "number", "Time on the test trials. A timeout counts as the limit.", "s"),
    Field("median_rt", "number", "Median rt of the answered trials.", "s"),
    Field("bank", "text", "The item bank's name."),
    Field("parameter_version", "integer", "The version of the bank's parameters."),
    *(
        Field(name, "number", "A plausible value: one random draw from the posterior of theta.")
        for name in PLAUSIBLE_VALUES
    ),
    # Sittings
    Field("status", "text", "arrived, unfit, declined, active, finished or abandoned."),
    Field("n_trials", "integer", "Test trials that ended, in all blocks."),
    Field("arrived_at", "time", "When the link was first opened. Blank without consent."),
    Field("consented_at", "time", "When consent was given."),
    Field("finished_at", "time", "When the last answer was stored."),
    Field("bonus", "number", "The bonus earned, in the study's currency."),
    Field("true_theta", "number", "The ability that a simulated person was given."),
    # Items
    Field("family", "text", "The template of which the item is a clone."),
    Field("practice", "0/1", "A practice item."),
    Field("n_options", "integer", "How many options the item has."),
    Field("key", "integer", "The right option, from 1, in the bank's order."),
    Field("features", "text", "What the bank records about the item, as JSON."),
    Field("alpha", "number", "Slope. P = gamma + (1 − gamma − psi) · logistic(alpha·θ − beta)."),
    Field("beta", "number", "Intercept. The classical difficulty is beta / alpha."),
    Field("gamma", "number", "Lower asymptote: the chance of a right guess."),
    Field("psi", "number", "1 minus the upper asymptote."),
    Field("alpha_sd", "number", "Error of a predicted slope. 0 if calibrated."),
    Field("beta_sd", "number", "Error of a predicted intercept. 0 if calibrated."),
    # Item Response Warehouse
    Field("id", "text", "As participant."),
    Field("item", "text", "As item_id."),
    Field("resp", "0/1", "1 if right. A timeout is 0."),
    Field("date", "integer", "When the trial ended, as Unix time.", "s"),
    Field("item_family", "text", "As family."),
    Field("trial_number", "integer", "As trial."),
    Field("trial_timed_out", "0/1", "The trial timed out."),
    Field("trial_usable", "0/1", "The trial is from a usable sitting."),
    # Other programs' parameters
    Field("a1", "number", "Slope. P = g + (u − g) · logistic(a1·θ + d)."),
    Field("d", "number", "For mirt, the intercept, −beta. For catR, the upper asymptote."),
    Field("g", "number", "Lower asymptote."),
    Field("u", "number", "Upper asymptote."),
    Field("a", "number", "Slope, with D = 1. P = c + (d − c) · logistic(a·(θ − b))."),
    Field("b", "number", "Difficulty, beta / alpha."),
    Field("c", "number", "Lower asymptote."),
    # Changes between waves
    Field("days", "number", "Time since the sitting of the wave before.", "days"),
    Field("n_correct_before", "integer", "n_correct in the wave before."),
    Field("theta_before", "number", "theta in the wave before."),
    Field("se_before", "number", "se in the wave before."),
    Field("change", "number", "theta minus theta_before."),
    Field("change_lower", "number", "change − 1.96 · √(se² + se_before²)."),
    Field("change_upper", "number", "change + 1.96 · √(se² + se_before²)."),
    Field("reliable", "0/1", "The interval of the change leaves out 0. Blank without theta."),
    # The separate file of ids
    Field("recruiter_id", "text", "The person's id at the recruiter."),
    Field("submission_id", "text", "The recruiter's id for this sitting."),
    Field("recruiter_study_id", "text", "The recruiter's id for the study, as the link gave it."),
    Field("approved_at", "time", "When the approval was marked as done."),
    Field("bonus_paid", "number", "The bonus marked as paid."),
    Field("bonus_paid_at", "time", "When the bonus was marked as paid."),
)
FIELDS = {field.name: field for field in _DECLARED}


def _table(name: str, rows: str, columns: str) -> Table:
    return Table(name, rows, tuple(FIELDS[column] for column in columns.split()))


RESPONSES = _table(
    "responses",
    "a test trial that ended",
    "participant wave block trial item_id outcome correct rt small_window scored choice position "
    "option_order step interrupted onset_ms served_at received_at impossible_time window_width "
    "window_height input_device focus_losses hidden_ms family has_parameters",
)
PRACTICE = RESPONSES._replace(name="practice", rows="an attempt at a practice item")
SCORES = _table(
    "scores",
    "a test block of a sitting with consent, with or without responses",
    "participant n_items n_correct theta se lower upper excluded reasons percentile provisional "
    "person_fit flags wave block form status usable override seconds median_rt bank "
    f"parameter_version true_theta {' '.join(PLAUSIBLE_VALUES)}",
)
SITTINGS = _table(
    "sittings",
    "a person who opened the link of a wave",
    "participant wave status usable excluded reasons override flags form n_trials arrived_at "
    "consented_at finished_at bonus",
)
ITEMS = _table(
    "items",
    "an item that a block can show",
    "block item_id bank family practice n_options key features",
)
PARAMETERS = _table(
    "parameters",
    "an item with parameters; `ninthcell score --items` reads it",
    "item_id alpha beta gamma psi alpha_sd beta_sd provisional family bank parameter_version",
)
IRW = _table(
    "irw",
    "a response, in the layout of the Item Response Warehouse",
    "id item resp rt date wave item_family trial_number trial_timed_out trial_usable",
)
WIDE = _table(
    "wide",
    "a sitting with a theta, and a column for each item: 1, 0 or blank",
    "participant wave",
)
MIRT = _table("mirt", "an item, for R's mirt", "item_id a1 d g u alpha_sd beta_sd provisional")
# catR takes its columns by position.
CATR = _table("catR", "an item, for R's catR", "a b c d item_id alpha_sd beta_sd provisional")
CHANGES = _table(
    "changes",
    "a test block of a person who was usable in this wave and the one before",
    "participant block wave days n_correct_before n_correct theta_before se_before theta se change "
    "change_lower change_upper reliable provisional",
)
IDS = _table(
    "ids",
    "a real sitting, with its ids at the recruiter and what it was paid",
    "participant wave recruiter_id submission_id recruiter_study_id status bonus approved_at "
    "bonus_paid bonus_paid_at",
)


def questionnaires_table(blocks: list[Questionnaire]) -> Table:
    """No name in a study file has a dot, so `block.question` clashes with no other column."""
    fields = [FIELDS["participant"], FIELDS["wave"]]
    for block in blocks:
        fields += [_question_field(block, question) for question in block.questions]
        fields += [
            Field(f"total_{block.name}", "number", "Sum of Likert points, after reverse keying."),
            Field(f"failed_checks_{block.name}", "integer", "Attention checks failed."),
            Field(f"seconds_{block.name}", "number", "Time on the questionnaire.", "s"),
        ]
    return Table("questionnaires", "a sitting with consent", tuple(fields))


def _question_field(block: Questionnaire, question: Question) -> Field:
    name, notes = f"{block.name}.{question.name}", [question.text]
    if question.type == "likert":
        notes.append("; ".join(f"{n} = {label}" for n, label in enumerate(question.options, 1)))
    elif question.type == "choice":
        notes.append("; ".join(question.options))
    if question.reverse:
        notes.append("As answered here, and reversed in the total")
    if question.expected is not None:
        notes.append(f"An attention check, passed by: {question.expected}")
    description = " | ".join(notes)
    if question.type == "likert":
        return Field(name, "integer", description)
    return Field(name, "number" if question.type == "number" else "text", description)
