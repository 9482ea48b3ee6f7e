import pytest

from tests.population import three_forms
from tests.visitors import open_study


@pytest.fixture
def study(demo_bank, researcher):
    design = {"design": three_forms(demo_bank, 8)}
    waves = [{"target": 600}, {"audience": "finished"}]
    return open_study(user=researcher, block=design, waves=waves)
