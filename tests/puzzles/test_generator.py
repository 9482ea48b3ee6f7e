import os
import subprocess
import sys
from collections import Counter
from itertools import combinations, islice
from math import dist
from xml.etree import ElementTree

import pandas as pd
import pytest

from benchmarks.puzzles import generate
from ninthcell.assessments.puzzles import generator
from ninthcell.assessments.puzzles.grammar import Attribute, Pattern
from ninthcell.assessments.puzzles.leaks import differences, hit_rates
from ninthcell.assessments.puzzles.prediction import predict
from ninthcell.assessments.puzzles.sight import see
from ninthcell.assessments.puzzles.solver import right_options
from tests.shared import shared


def test_the_solver_finds_the_key_and_nothing_else_in_10_000_items(puzzles):
    assert [p for p in puzzles if right_options(p.matrix, p.options) != [p.key]] == []


@pytest.mark.parametrize("seed", range(5))
def test_practice_items_are_easy_and_sound(seed):
    practice = generator.practice(seed)
    assert [(p.template.n_elements, len(p.template.rules)) for p in practice] == [
        (1, 1),
        (1, 2),
        (1, 2),
    ]
    assert all(right_options(p.matrix, p.options) == [p.key] for p in practice)


def test_no_option_or_matrix_comes_twice(puzzles):
    assert all(len({see(option)[0] for option in p.options}) == 4 for p in puzzles)
    assert len({p.matrix for p in puzzles}) == len(puzzles) // 2


def test_elements_stay_apart_and_inside_their_cell(puzzles):
    for puzzle in puzzles[:3000]:
        for cell in (c for drawing in (puzzle.matrix, *puzzle.options) for c in see(drawing)):
            assert len(cell) == puzzle.template.n_elements
            assert all(100 * m.size < min(m.x, m.y, 120 - m.x, 120 - m.y) for m in cell)
            for a, b in combinations(cell, 2):
                assert dist((a.x, a.y), (b.x, b.y)) > 100 * (a.size + b.size)


def test_paired_difference_options_do_not_give_the_answer_away(puzzles):
    rates = hit_rates((p.options, p.key) for p in puzzles if p.distractor == "pd")
    assert rates == pytest.approx(dict.fromkeys(rates, 0.25), abs=0.03)


def test_the_same_measure_sees_that_minimal_difference_options_do(puzzles):
    rates = hit_rates((p.options, p.key) for p in puzzles[:600] if p.distractor == "md")
    assert rates["most typical"] > 0.9
    assert rates["odd one out"] < 0.1


def test_neither_markup_nor_length_nor_order_marks_the_answer(puzzles):
    for strategy in ("md", "pd"):
        keys = Counter(p.key for p in puzzles if p.distractor == strategy)
        assert [keys[n] / keys.total() for n in range(4)] == pytest.approx([0.25] * 4, abs=0.02)
    assert all(len(set(map(len, p.options))) == 1 for p in puzzles)
    markup_by_picture = {}
    for puzzle in puzzles[:3000]:
        for option in puzzle.options:
            picture = (puzzle.template.layout, see(option)[0])
            assert markup_by_picture.setdefault(picture, option.strip()) == option.strip()
    assert len(markup_by_picture) < 0.8 * 4 * 3000


def test_drawings_hold_shapes_only(puzzles):
    nodes = [node for p in puzzles[:384] for node in ElementTree.fromstring(p.matrix).iter()]
    assert {node.tag.partition("}")[2] for node in nodes} == {"svg", "defs", "g", "path", "use"}
    assert not any(node.text for node in nodes)


def test_a_template_has_three_shape_sets_with_both_kinds_of_distractor():
    for clones in islice(generator.clones_by_template(3), 20):
        assert [(c.shape_set, c.distractor) for c in clones] == [
            (n, strategy) for n in (1, 2, 3) for strategy in ("md", "pd")
        ]
        assert len({c.template for c in clones}) == 1
        assert len({c.matrix for c in clones}) == 3


def test_a_bank_of_64_templates_uses_the_whole_grammar_and_repeats_no_logic(puzzles):
    templates = [p.template for p in puzzles[:384:6]]
    assert len({template.logic for template in templates}) == 64
    assert {trait.attribute for t in templates for trait, _ in t.rules} == set(Attribute)
    assert {pattern for t in templates for _, pattern in t.rules} == set(Pattern)


def test_every_rule_shows_in_the_drawing(puzzles):
    for puzzle in puzzles[:1200:2]:
        if puzzle.template.n_elements == 1 and puzzle.template.layout != "wheel":
            marks = [mark for cell in see(puzzle.matrix) for mark in cell]
            changing = sum(len(set(values)) == 3 for values in zip(*marks, strict=True))
            assert changing == len(puzzle.template.rules)


def test_complexity_is_spread_as_in_the_mars_ib(puzzles):
    published = pd.read_csv(shared("mars-ib/stats.csv"))
    assert Counter(
        (p.template.n_elements, len(p.template.rules)) for p in puzzles[:384]
    ) == Counter(zip(published["n_elements"], published["n_rules"], strict=True))


def test_distractors_are_as_far_from_the_answer_as_most_in_the_mars_ib(puzzles):
    n_rules = pd.read_csv(shared("mars-ib/stats.csv")).groupby("item")["n_rules"].first()
    published = {}
    for item, strategy, *distances in pd.read_csv(shared("mars-ib/distractors.csv")).to_numpy():
        published.setdefault((n_rules[item], strategy), Counter())[tuple(sorted(distances))] += 1
    still = [p for p in puzzles[:768] if p.template.layout == "still" and len(p.template.rules) > 2]
    assert len(still) > 200
    for puzzle in still:
        pictures = [sorted(see(o)[0], key=lambda m: (m.x, m.y)) for o in puzzle.options]
        answer = pictures.pop(puzzle.key)
        distances = sorted(
            sum(differences({a}, {b}) for a, b in zip(answer, other, strict=True))
            for other in pictures
        )
        usual = published[len(puzzle.template.rules), puzzle.distractor].most_common(1)[0][0]
        assert tuple(distances) == usual


def test_the_same_seed_gives_the_same_bank_in_any_process():
    program = (
        "from ninthcell.assessments.puzzles.generator import *; bank = clones_by_template(7); "
        "print([practice(7), *(next(bank) for _ in range(20))])"
    )
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": hashing}
        )
        for hashing in ("1", "2")
    }
    assert len(outputs) == 1
    assert generate(7, 60) == generate(7, 120)[:60]
    assert {p.matrix for p in generate(7, 60)}.isdisjoint(p.matrix for p in generate(-7, 60))


def test_predictions_follow_the_published_equation():
    assert predict(3, 4, "md") == pytest.approx((1.3, 1.3538, 0.25, 0, 0.22, 1.03))
    assert predict(1, 2, "pd").beta == pytest.approx(-1.9372)


def test_predictions_miss_the_calibrated_parameters_by_the_stated_errors():
    published = pd.read_csv(shared("mars-ib/stats.csv"))
    predicted = pd.DataFrame(
        predict(row.n_elements, row.n_rules, row.distractor) for row in published.itertuples()
    )
    errors = published["beta"] - predicted["beta"]
    assert errors.mean() == pytest.approx(0, abs=0.02)
    assert errors.std() == pytest.approx(predicted["beta_sd"][0], abs=0.05)
    assert published["alpha"].mean() == pytest.approx(predicted["alpha"][0], abs=0.02)
    # Posterior means are shrunk, so they spread less than the slopes themselves.
    assert 0.5 < published["alpha"].std() / predicted["alpha_sd"][0] < 1
