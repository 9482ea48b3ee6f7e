import io

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from ninthcell.scoring import score
from ninthcell.scoring.errors import InputError
from ninthcell.scoring.parameters import read_parameters, to_catr, to_items, to_mirt

OURS = "item_id,alpha,beta,gamma,psi\nq1,2,1,0.25,0.125\nq2,0.5,-1,0,0\n"
SAME = {
    "mirt": "item_id,a1,d,g,u\nq1,2,-1,0.25,0.875\nq2,0.5,1,0,1\n",
    "mirt's coef": '"","a1","d","g","u"\n"q1",2,-1,0.25,0.875\n"q2",0.5,1,0,1\n',
    "mirt's IRTpars": "item,a,b,g,u\nq1,2,0.5,0.25,0.875\nq2,0.5,-2,0,1\n",
    "catR": "Item ID;A;B;C;D\nq1;2;0,5;0,25;0,875\nq2;0,5;-2;0;1\n",
}


def read(content, **options):
    return read_parameters(io.BytesIO(content.encode()), **options)


@pytest.mark.parametrize("convention", SAME)
def test_fault_20_each_convention_converts_exactly(convention):
    pd.testing.assert_frame_equal(read(SAME[convention]), read(OURS), check_exact=True)


def test_fault_20_exported_columns_give_the_same_curve_by_their_own_formulas():
    ours = read(OURS)
    expected = to_items(ours).probability(0.7)[:, 0]
    m, c = to_mirt(ours), to_catr(ours, scaling=1.702)
    assert list(m.g + (m.u - m.g) * expit(m.a1 * 0.7 + m.d)) == pytest.approx(expected)
    assert list(c.c + (c.d - c.c) * expit(1.702 * c.a * (0.7 - c.b))) == pytest.approx(expected)


@pytest.mark.parametrize(
    "columns", ["a,d", "a1,b", "alpha,b", "a1,d,b", "alpha,beta,a,b", "a,b,g,d"]
)
def test_fault_20_columns_that_fit_two_conventions_are_refused(columns):
    with pytest.raises(InputError, match="mirt's intercept but catR's upper asymptote"):
        read(f"item_id,{columns}\nq1{',0.5' * len(columns.split(','))}\n")


def test_fault_21_a_bank_on_the_normal_metric_scores_the_same():
    responses = pd.DataFrame({"q1": [1, 0], "q2": [1, 1]})
    ours, normal = read(OURS), to_catr(read(OURS), scaling=1.702)
    expected = score(responses, ours).theta.to_numpy()
    assert score(responses, normal, scaling=1.702).theta.to_numpy() == pytest.approx(expected)
    assert np.abs(score(responses, normal).theta - expected).max() > 0.1
    with pytest.raises(InputError, match="always on the logistic metric"):
        read(OURS, scaling=1.702)


def test_other_columns_families_and_errors():
    frame = read(
        "item_id,item,alpha,beta,beta_sd,alpha_lower,N Rules,code,distractor\n"
        "007,6,1,0,1.03,0.8,3,01,md\n1e5,,1,0,,,4,02,pd\n"
    )
    assert frame.fillna(-9).to_dict("list") == {
        "item_id": ["007", "1e5"],
        "alpha": [1, 1],
        "beta": [0, 0],
        "gamma": [0, 0],
        "psi": [0, 0],
        "beta_sd": [1.03, 0],
        "family": ["6", "1e5"],
        "alpha_lower": [0.8, -9],
        "n_rules": [3, 4],
        "code": ["01", "02"],
        "distractor": ["md", "pd"],
    }
    assert to_items(frame).provisional
    pd.testing.assert_frame_equal(read_parameters(frame), frame)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("item_id,alpha,beta\nq,1,0\nq,1,1\n", "row 3: item_id is 'q', a duplicate"),
        ("item_id,alpha,beta\nq,1,\n", "row 2: beta is empty"),
        (
            "item_id,alpha,beta,gamma\nq,1,0,25\n",
            "row 2: gamma is '25', but it must be from 0 to 1",
        ),
        ("item_id,a,b,c,d\nq,1,0,0.25,-1.2\n", "row 2: d is '-1.2'"),
        ("item_id,a1,d,g,u\nq,1,0,0.25,0\n", "row 2: the lower asymptote"),
        ("item_id,alpha,beta,beta_sd\nq,1,0,-1\n", "row 2: beta_sd"),
        ("item_id,alpha,beta,guessing\nq,1,0,0.25\n", "guessing looks like a parameter"),
        ("item_id,a,b,Gussng\nq,1,0,0.25\n", "Gussng looks like a parameter"),
        ("item_id,alpha,beta,converged\nq,1,0,FALSE\n", "did not converge"),
        ("item_id,a1,a2,d\nq,1,1,0\n", "one dimension"),
        ("alpha,beta\n1,0\n", "no column named item_id"),
        ("item_id,alpha,beta\n", "has no items"),
    ],
)
def test_bad_parameters(content, message):
    with pytest.raises(InputError, match=message):
        read(content)
