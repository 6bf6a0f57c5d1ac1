import pytest

from tests.support.live import Live


@pytest.fixture
def live(broker, tmp_path):
    with Live(broker, tmp_path) as live:
        yield live
    for process in live.processes:
        print(process.output[-4000:])
