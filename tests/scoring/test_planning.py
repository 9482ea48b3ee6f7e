import io

import pandas as pd
import pytest

from ninthcell.scoring import InputError, assemble, simulate
from ninthcell.scoring.planning import NO_TEMPLATES_WARNING, read_bank

FITTED = pd.DataFrame(
    {"item_id": ["1", "2", "3"], "alpha": [2, 2, 1], "beta": 0, "seconds": 9, "converged": 1}
)
FEATURES = pd.DataFrame({"Item ID": ["3", "2", "1", "4"], "Template": ["2", "1", "1", "2"]})


def test_templates_from_a_second_table_keep_clones_apart():
    blind = assemble(FITTED, forms=1, length=2)
    assert (set(blind.forms["item_id"]), blind.warnings) == ({"1", "2"}, (NO_TEMPLATES_WARNING,))
    told = assemble(FITTED, forms=1, length=2, item_features=FEATURES)
    assert (sorted(told.items["family"]), told.warnings) == (["1", "2"], ())


def test_features_give_no_parameters_and_must_cover_every_item():
    bank = read_bank(FITTED, item_features=FEATURES.assign(alpha=9, beta_sd=1, seconds=1))
    assert bank.calibrated[["alpha", "seconds"]].to_numpy().tolist() == [[2, 9], [2, 9], [1, 9]]
    assert "beta_sd" not in bank.calibrated
    with pytest.raises(InputError, match="no row for the items 3"):
        read_bank(FITTED, item_features=FEATURES[1:])


def test_times_of_templates_are_not_taken_for_those_of_clones():
    responses = io.BytesIO(b"subject,item,correct,rt\na,1,1,5\na,2,1,6\n")
    with pytest.raises(InputError, match="template"):
        read_bank(FITTED, responses, item_features=FEATURES)


def test_items_in_only_one_of_the_files_are_named():
    responses = io.BytesIO(b"subject,item_id,correct,rt\na,1.0,1,5\na,2,1,9\na,x,1,6\n")
    bank = read_bank(FITTED, responses, item_features=FEATURES)
    assert bank.calibrated["seconds"].tolist() == [6.5, 7.5, 9]
    untimed = read_bank(FITTED.drop(columns="seconds"), responses, item_features=FEATURES)
    assert untimed.calibrated["seconds"].tolist() == [6.5, 7.5, 7]
    assert [warning.rpartition(": ")[2] for warning in bank.warnings] == ["x.", "3."]


def test_a_forms_items_are_matched_as_those_of_responses_are():
    saved = simulate(FITTED, io.BytesIO(b"form;item_id\n1;1,0\n1;3,0\n"), participants=5)
    assert saved.exposure["exposure"].tolist() == [1, 0, 1]


def test_an_item_without_a_form_is_refused():
    with pytest.raises(InputError, match="row 3: form is 'NA'"):
        simulate(FITTED, io.BytesIO(b"form,item_id\n1,1\nNA,2\n"))
