import os

import pytest

from tests.support.broker import NoBrokerError, one_broker
from tests.support.live import Live
from tests.support.secured import secured_broker


@pytest.fixture(scope="session")
def broker():
    """The address of a real broker, which all tests share. Each uses a cluster name of its own."""
    with one_broker() as address:
        yield address


@pytest.fixture(scope="session")
def secured(tmp_path_factory):
    with secured_broker(tmp_path_factory.mktemp("tls")) as secured:
        yield secured


@pytest.fixture
def live(broker, tmp_path):
    with Live(broker, tmp_path) as live:
        yield live
    for process in live.processes:
        print(process.output[-4000:])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """A test that lacks its broker is skipped, and in CI whatever is skipped fails."""
    report = yield
    if call.excinfo and call.excinfo.errisinstance(NoBrokerError):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), item.location[1], f"This needs Kafka: {call.excinfo.value}")
    return _failed_if_skipped_in_ci(report)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failed_if_skipped_in_ci((yield))


def _failed_if_skipped_in_ci(report):
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"Nothing may be skipped in CI. {report.longrepr[2]}"
    return report
