import pytest

from tests.replay.conftest import berth, save  # noqa: F401
from tests.simulator.configs import moody_plugin
from tests.support.plugins import offer  # noqa: F401


@pytest.fixture
def calm_plugin():
    """The simulator's journals may name its plugin."""
    with moody_plugin(lambda: False):
        yield
