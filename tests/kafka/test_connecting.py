"""TLS and SASL on a real broker, and what is said when a broker cannot be used."""

import json
import socket
import subprocess

import pytest
from click.testing import CliRunner

from berth.cli.main import main
from tests.support.broker import Kafka, free_ports
from tests.support.live import BERTH, Live
from tests.support.objects import node, pod

PASSWORD = "correct-horse-battery"


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """A broker, and the environment that reaches its TLS and SASL listener."""
    folder, [port] = tmp_path_factory.mktemp("tls"), free_ports(1)
    key, certificate, store = folder / "key.pem", folder / "certificate.pem", folder / "store.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=berth -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), "-keyout", key, "-out", certificate], check=True)
    store.write_text(key.read_text() + certificate.read_text())
    login = "org.apache.kafka.common.security"
    scram = f"{login}.scram.ScramLoginModule required;"
    settings = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": store,
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        "listener.name.secure.plain.sasl.jaas.config": (
            f'{login}.plain.PlainLoginModule required user_berth="{PASSWORD}";'
        ),
        "listener.name.secure.scram-sha-256.sasl.jaas.config": scram,
        "listener.name.secure.scram-sha-512.sasl.jaas.config": scram,
    }
    users = [f"--add-scram=SCRAM-SHA-{bits}=[name=berth,password={PASSWORD}]" for bits in (256, 512)]
    with Kafka(secure_port=port, settings=settings, format_arguments=users) as kafka:
        environment = {
            "BERTH_BROKERS": f"127.0.0.1:{port}",
            "BERTH_KAFKA_PROTOCOL": "SASL_SSL",
            "BERTH_KAFKA_CA_FILE": str(certificate),
            "BERTH_KAFKA_USERNAME": "berth",
            "BERTH_KAFKA_PASSWORD": PASSWORD,
            "BERTH_LOG_LEVEL": "debug",
        }
        yield kafka.address, environment


@pytest.fixture
def closed_port():
    """An address that is ours, where nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def live(secured, tmp_path):
    address, environment = secured
    with Live(address, tmp_path, environment) as live:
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
