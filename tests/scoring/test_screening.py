import numpy as np
import pytest

from ninthcell.scoring.rules import ExclusionRules
from ninthcell.scoring.screening import REASONS, screen
from tests.scoring.reference import trials_of


def first(count, length=16):
    return np.arange(length) < count


def reasons(rules=None, length=16, **marks):
    return screen(trials_of(np.ones(length), **marks), rules or ExclusionRules())[0]


def test_the_published_thresholds_are_exact():
    assert reasons(rt=np.where(first(3), 1, 10)) == ()
    assert reasons(rt=np.where(first(4), 2.999, 10)) == ("rapid",)
    assert reasons(rt=3.0) == ()
    assert reasons(timed_out=first(3)) == ()
    assert reasons(timed_out=first(4)) == ("timeouts",)
    assert reasons(small_window=first(1)) == ("small_window",)


def test_a_fault_is_neither_rapid_nor_a_timeout():
    assert reasons(fault=first(8), timed_out=first(4), rt=np.where(first(8), 1, 10)) == (
        "technical_fault",
    )


def test_every_reason_is_kept_and_each_rule_can_be_turned_off():
    trials = trials_of(np.ones(16), rt=1, timed_out=first(6), fault=first(1), small_window=True)
    given = {"unfinished": [True], "failed_checks": [1]}
    assert screen(trials, ExclusionRules(), **given) == [REASONS]
    assert screen(trials, ExclusionRules(3.0, 0, 0, 0, 0, 0, False), **given) == [()]


@pytest.mark.parametrize(
    ("length", "rapid", "excluded"),
    [(1, 1, 0), (3, 3, 0), (4, 4, 1), (16, 4, 1), (17, 4, 0), (32, 7, 0), (32, 8, 1)],
)
def test_counts_rise_with_length_but_never_fall(length, rapid, excluded):
    rules = ExclusionRules(counts_per_trials=16)
    marked = first(rapid, length)
    assert reasons(rules, length, rt=np.where(marked, 1, 10)) == ("rapid",) * excluded
    assert reasons(rules, length, timed_out=marked) == ("timeouts",) * excluded


def test_someone_without_trials_is_not_excluded_for_that():
    assert screen(trials_of([[-1]]), ExclusionRules(counts_per_trials=16)) == [()]
