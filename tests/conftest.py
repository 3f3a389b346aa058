import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support import load_data

os.environ["MPLBACKEND"] = "Agg"
settings.register_profile(
    "quick", max_examples=60, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("quick"), max_examples=2000, derandomize=False)
settings.load_profile("quick")


@pytest.fixture
def german():
    return load_data("german")


@pytest.fixture
def vote():
    return load_data("vote")
