import pytest

from ninthcell.scoring import InputError
from ninthcell.scoring.checks import recover, response_time_model
from tests.scoring.calibration.simulated import bank, study


def test_errors_halve_with_four_times_the_people():
    small, large = (
        recover(bank(20), people=people, length=10, replications=30, method="map").set_index(
            "parameter"
        )
        for people in (500, 2000)
    )
    assert small.index.tolist() == ["alpha", "beta", "theta"]
    assert small.loc["beta", "rmse"] / large.loc["beta", "rmse"] == pytest.approx(2, abs=0.4)
    assert large["coverage"].between(0.9, 0.99).all()


def test_a_design_of_sets_gives_one_item_from_each():
    sets = [[f"i{n}", f"i{n + 1}"] for n in range(0, 20, 2)]
    by_sets, by_family, whole = (
        recover(items, people=600, replications=2, **design)
        .set_index("parameter")
        .loc["theta", "rmse"]
        for items, design in (
            (bank(20), {"sets": sets}),
            (bank(20).assign(family=[n // 2 for n in range(20)]), {}),
            (bank(20), {}),
        )
    )
    assert by_sets == by_family > 1.2 * whole


@pytest.mark.parametrize(
    ("design", "message"),
    [({"length": 21}, "from 2 to 20"), ({"sets": [["i0"], ["x"]]}, "no parameters: x")],
)
def test_an_impossible_design_is_refused(design, message):
    with pytest.raises(InputError, match=message):
        recover(bank(20), people=100, **design)


def test_the_model_of_times_finds_slower_right_answers():
    responses = study(300, 10).responses
    responses["rt"] *= 1 + 0.2214 * responses["correct"]  # 0.2 in log RT
    rows = response_time_model(responses).set_index("predictor")
    assert rows.loc["accuracy", "estimate"] == pytest.approx(0.2, abs=0.04)
    assert rows.loc["difficulty", "estimate"] == pytest.approx(0, abs=0.03)
    with pytest.raises(InputError, match="no times"):
        response_time_model(responses.drop(columns="rt"))
