"""Who is excluded from analysis, and for which reasons. Nobody is ever dropped from a result."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from ninthcell.scoring.irt import Bools, Ints
from ninthcell.scoring.rules import ExclusionRules
from ninthcell.scoring.trials import Trials

REASONS = ("rapid", "timeouts", "small_window", "technical_fault", "attention_check", "unfinished")


def screen(
    trials: Trials,
    rules: ExclusionRules,
    *,
    unfinished: ArrayLike | None = None,
    failed_checks: ArrayLike | None = None,
) -> list[tuple[str, ...]]:
    """Each person's reasons for exclusion, in the order of REASONS; none means retained.

    `unfinished` (booleans) and `failed_checks` (counts) have an entry for each person.
    """
    nobody = np.zeros(len(trials.people), dtype=np.intp)
    rapid = trials.count(trials.answered & (trials.rt < rules.rapid_seconds))
    timeouts = trials.count(trials.timed_out & trials.scored)
    lengths = trials.count(trials.scored) if rules.counts_per_trials else nobody
    broken = (
        _reaches(rapid, rules.rapid_trials, lengths, rules.counts_per_trials),
        _reaches(timeouts, rules.timeouts, lengths, rules.counts_per_trials),
        _reaches(trials.count(trials.small_window), rules.small_window_trials),
        _reaches(trials.count(trials.fault), rules.technical_faults),
        _reaches(nobody if failed_checks is None else failed_checks, rules.failed_attention_checks),
        _reaches(nobody if unfinished is None else unfinished, int(rules.unfinished)),
    )
    return names_marked(dict(zip(REASONS, broken, strict=True)))


def names_marked(marks: Mapping[str, Bools]) -> list[tuple[str, ...]]:
    """For each person, the names whose array marks them."""
    combinations = [
        tuple(name for bit, name in enumerate(marks) if combination >> bit & 1)
        for combination in range(2 ** len(marks))
    ]
    codes = (2 ** np.arange(len(marks))) @ np.array(list(marks.values()))
    return [combinations[code] for code in codes.tolist()]


def _reaches(counts: ArrayLike, threshold: int, lengths: Ints | int = 0, per: int = 0) -> Bools:
    """Whether the count, and the rate of `threshold` in `per` trials, are both reached.

    The rate alone would exclude on a first rapid answer, which is 100% of the test so far.
    """
    counts = np.asarray(counts, dtype=np.intp)
    reached: Bools = (counts >= threshold) & (counts * per >= threshold * lengths)
    return reached & (threshold > 0)
