"""What the columns of a response file may be called. The first name that is present counts."""

PERSON = ("participant", "subject", "participant_id", "subject_id", "person", "prolific_pid", "id")
ITEM = ("item_id", "item", "stimulus")
OUTCOME = ("correct", "accuracy", "resp")
CHOICE = ("choice", "response", "option", "answer", "resp")
FAMILY = ("family", "template", "item_family")
OCCASION = ("wave", "block")
SECONDS = ("rt", "rt_s", "rt_sec", "rt_seconds", "response_time", "reaction_time")
MILLISECONDS = ("rt_ms", "response_time_ms", "reaction_time_ms")
_OTHERS = (
    *("outcome", "practice", "scored", "has_parameters", "all_loaded"),
    *("small_window", "minimum_resolution", "focus_losses", "browser_interactions"),
)
_TIMES = SECONDS + MILLISECONDS
IN_LONG_FILES = PERSON + ITEM + OUTCOME + CHOICE + FAMILY + OCCASION + _TIMES + _OTHERS
