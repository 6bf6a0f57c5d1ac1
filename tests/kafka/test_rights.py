"""The documented ACLs, on a broker that enforces them."""

import pytest
from click.testing import CliRunner

from berth.cli.main import main
from tests.support.broker import wait_for
from tests.support.live import SERVICES, Live
from tests.support.objects import node, pod


@pytest.fixture
def live(secured, tmp_path):
    with Live(secured.address, tmp_path) as live:
        yield live
    for process in live.processes:
        print(process.output[-2000:])


def test_every_service_and_command_works_with_its_documented_rights(live, secured):
    def run(name, http=False):
        return live.run(name, http=http, environment=secured.entitled(name, live.cluster))

    def command(name, *arguments):
        return live.berth(name, *arguments, environment=secured.entitled(name, live.cluster)).stdout

    live.berth("produce", live.file(node("a")))
    services = [run(name) for name in SERVICES]
    for each in services:
        each.wait_to_log("leading")

    big, urgent = pod("big", cpu="4"), pod("urgent", cpu="4", priority=10)
    command("produce", live.file(big, node("b", cpu="0", conditions={"MemoryPressure": "True"})))
    live.wait_to_read("bindings")
    command("produce", live.file(urgent))
    live.send(b"not an event")
    for topic in ("requeues", "taints", "evictions", "rejected"):
        live.wait_to_read(topic)
    history = run("history", http=True)
    history.wait_to_log("following")
    for table in ("stories", "figures"):
        wait_for(lambda table=table: live.messages(table), table)

    assert [each.stop() for each in (history, *reversed(services))] == [0] * 6
    assert services[0].logged("snapshot taken")
    assert command("verify").startswith("OK")
    assert "default/urgent" in command("explain", "--pod", "urgent")
    assert "baseline" in command("whatif", "--drain", "b").lower()
    assert "now starts" in command("trim", "--keep", "0")
    assert '"Snapshot"' in command("export")
    assert [each.output for each in live.processes if each.logged("starting again")] == []


def test_a_missing_right_is_named(live, secured):
    live.berth("produce", live.file(node("a")))
    environment = secured.entitled("admission", live.cluster, but="DescribeConfigs")
    [complaint, *_] = live.run("admission", environment=environment).wait_to_log("starting again")
    assert "AuthorizationFailed" in complaint["reason"]
    assert live.topic("journal") in complaint["reason"]


@pytest.mark.parametrize(("topic", "exit_code"), [("journal", 2), ("snapshots", 3)])
def test_a_topic_that_the_user_may_not_see_is_named(live, secured, monkeypatch, topic, exit_code):
    monkeypatch.setattr("berth.kafka.clients.REQUEST_SECONDS", 2)
    live.berth("produce", live.file(node("a")))
    environment = secured.entitled("trim", live.cluster, but=live.topic(topic))
    result = CliRunner().invoke(main, ["trim", "--keep", "0", "--cluster", live.cluster], env=environment)

    assert result.exit_code == exit_code
    assert live.topic(topic) in result.stderr
    assert "this user may" in result.stderr
