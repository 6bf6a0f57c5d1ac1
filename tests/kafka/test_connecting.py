"""TLS and SASL on a real broker, and what is said when a broker cannot be used."""

import json
import socket
import subprocess

import pytest
from click.testing import CliRunner

from berth.cli.main import main
from tests.support.live import BERTH, Live
from tests.support.objects import node, pod
from tests.support.secured import PASSWORD


@pytest.fixture
def closed_port():
    """An address that is ours, where nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def live(secured, tmp_path):
    with Live(secured.address, tmp_path, secured.logging_in()) as live:
        yield live


def test_every_command_works_over_tls_with_each_mechanism_and_logs_no_password(live):
    service = live.run("admission", "scheduler")
    produced = live.berth(
        "produce", live.file(node("a"), pod("web")), environment={"BERTH_KAFKA_MECHANISM": "PLAIN"}
    )
    live.wait_to_read("bindings")
    exported = live.berth("export", environment={"BERTH_KAFKA_MECHANISM": "scram-sha-256"})

    assert service.stop() == 0
    assert '"Bound"' in exported.stdout
    assert PASSWORD not in service.output + produced.stderr + exported.stderr + exported.stdout


def test_a_client_certificate_is_enough_and_is_needed(secured, tmp_path):
    with Live(secured.address, tmp_path, secured.showing_a_certificate()) as live:
        live.run("admission", "scheduler")
        live.berth("produce", live.file(node("a"), pod("web")))
        live.wait_to_read("bindings")

        anonymous = {"BERTH_KAFKA_CERT_FILE": "", "BERTH_KAFKA_KEY_FILE": ""}
        in_clear = anonymous | {"BERTH_KAFKA_PROTOCOL": "", "BERTH_KAFKA_CA_FILE": ""}
        for mistake, advice in ((anonymous, "certificate"), (in_clear, "BERTH_KAFKA_PROTOCOL")):
            [line] = live.berth("export", exits=3, environment=mistake).stderr.splitlines()
            assert advice in line


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("BERTH_KAFKA_PASSWORD", f"not-{PASSWORD}", "Authentication failed"),
        ("BERTH_KAFKA_CA_FILE", "", "certificate verify failed"),
    ],
)
def test_a_broker_that_is_not_trusted_or_not_trusting_is_told_apart(live, variable, value, cause):
    [line] = live.berth("run", "all", exits=3, environment={variable: value}).stderr.splitlines()
    assert cause in line
    assert PASSWORD not in line


def test_an_unknown_cluster_is_named(live):
    assert f"there is no cluster {live.cluster}" in live.berth("export", exits=2).stderr


@pytest.mark.parametrize("command", ["run all", "export", "trim --keep 1d", "produce -"])
def test_an_unreachable_broker_gives_one_clear_message(closed_port, command):
    arguments = [*command.split(), "--brokers", closed_port, "--cluster", "c"]
    done = subprocess.run([*BERTH, *arguments], input=json.dumps(node("a")), capture_output=True, text=True)

    assert (done.returncode, done.stdout) == (3, "")
    assert done.stderr == f"error: cannot reach Kafka at {closed_port}: connection refused\n"


@pytest.mark.parametrize(
    ("arguments", "environment", "complaint"),
    [
        (f"export --brokers berth:{PASSWORD}@{{address}}", {}, "--brokers takes HOST:PORT"),
        ("export --brokers 127.0.0.1:99999", {}, "--brokers takes HOST:PORT"),
        ("export --cluster a/b", {}, "cannot name a cluster"),
        ("export", {"BERTH_KAFKA_PASSWORD": PASSWORD}, "BERTH_KAFKA_PROTOCOL is PLAINTEXT, which ignores it"),
        ("export", {"BERTH_KAFKA_PROTOCOL": "SASL_SSL"}, "needs BERTH_KAFKA_USERNAME"),
        ("export", {"BERTH_KAFKA_PROTOCOL": "TLS"}, "must be one of PLAINTEXT, SSL"),
        ("export", {"BERTH_KAFKA_PROTOCOL": "SSL", "BERTH_KAFKA_CA_FILE": "no.pem"}, "BERTH_KAFKA_CA_FILE"),
        ("export", {"BERTH_KAFKA_PROTOCOL": "SSL", "BERTH_KAFKA_KEY_FILE": "k.pem"}, "BERTH_KAFKA_CERT_FILE"),
        ("run admission --cluster a,b --input more", {}, "needs a single --cluster"),
        ("run admission --input berth.c.journal", {}, "berth itself writes"),
        ("produce - --speed nan", {}, "above zero"),
    ],
)
def test_a_bad_setting_is_refused_before_connecting(closed_port, arguments, environment, complaint):
    place = {"BERTH_BROKERS": closed_port, "BERTH_CLUSTER": "c"}
    result = CliRunner().invoke(main, arguments.format(address=closed_port), env=place | environment)

    assert result.exit_code == 2
    assert complaint in result.stderr
    assert PASSWORD not in result.stderr
