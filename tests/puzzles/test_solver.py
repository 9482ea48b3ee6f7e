"""The solver on puzzles written out here, so that it is not judged by the generator alone."""

import subprocess
import sys

from ninthcell.assessments.puzzles.sight import Mark
from ninthcell.assessments.puzzles.solver import completions, right_options


def cells(*elements):
    """Each element is (shapes, colours, places), with a letter for each cell."""
    tracks = [
        [Mark(shape, colour, 1, int(x), 0) for shape, colour, x in zip(*element, strict=True)]
        for element in elements
    ]
    return [frozenset(marks) for marks in zip(*tracks, strict=True)]


def test_rules_along_rows_columns_and_both_diagonals():
    shown = cells(("abcabcab", "rrrgggbb", "01212020"), ("xyzzxyyz", "kkkkkkkk", "55555555"))
    assert completions(shown) == set(cells(("c", "b", "1"), ("x", "k", "5")))


def test_a_matrix_that_breaks_its_rule_has_no_answer():
    assert completions(cells(("abcabcba", "rrrrrrrr", "00000000"))) == set()


def test_elements_that_can_be_read_as_trading_places_give_two_answers():
    shown = cells(("abcabcab", "rrrrrrrr", "00000000"), ("abdabdab", "rrrrrrrr", "11111111"))
    assert completions(shown) == {
        cells(("c", "r", "0"), ("d", "r", "1"))[0],
        cells(("d", "r", "0"), ("c", "r", "1"))[0],
    }


def test_it_reports_a_missing_answer_and_a_doubled_one(puzzles):
    for puzzle in puzzles[:30]:
        answer = puzzle.options[puzzle.key]
        wrong = [option for option in puzzle.options if option != answer]
        assert right_options(puzzle.matrix, wrong) == []
        assert right_options(puzzle.matrix, [answer, *wrong, answer]) == [0, 4]


def test_it_loads_nothing_of_the_generator():
    program = "import sys, ninthcell.assessments.puzzles.solver; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    ours = {name.rpartition(".")[2] for name in loaded if ".puzzles." in name}
    assert ours == {"solver", "sight"}
