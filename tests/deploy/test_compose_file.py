"""What can be known of the compose file without an engine. check_containers.py runs it."""

import json
import re
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pytest
import yaml
from click.testing import CliRunner

from berth.cli.main import main
from berth.cli.run import SERVICE_NAMES
from tests.support.broker import VERSION

ROOT = Path(__file__).parents[2]
WITH_DEFAULTS = re.sub(r"\$\{\w+:-(.*?)\}", r"\1", (ROOT / "docker-compose.yml").read_text())
COMPOSE = yaml.safe_load(WITH_DEFAULTS)
KAFKA = COMPOSE["services"]["kafka"]
BERTH = {name: each for name, each in COMPOSE["services"].items() if each is not KAFKA}


def parameters_of(name):
    command, *arguments = BERTH[name]["command"]
    with CliRunner().isolation(env=BERTH[name]["environment"]):
        return main.get_command(None, command).make_context(command, arguments).params


@pytest.mark.parametrize("name", BERTH)
def test_a_command_parses_and_names_the_broker_as_it_names_itself(name):
    listeners = KAFKA["environment"]["KAFKA_ADVERTISED_LISTENERS"].split(",")
    assert f"CONTAINERS://{parameters_of(name)['brokers']}" in listeners


@pytest.mark.parametrize("name", [*SERVICE_NAMES, "history"])
def test_a_service_has_a_container_whose_health_check_asks_its_port(name):
    parameters = parameters_of(name)
    assert parameters["names"] == (name,)
    assert BERTH[name]["healthcheck"]["test"][-1] == str(parameters["port"])


def test_ports_are_published_on_loopback_only():
    published = [port for each in COMPOSE["services"].values() for port in each.get("ports", [])]
    assert {port.split(":")[0] for port in published} == {"127.0.0.1"}


def test_the_page_listens_where_its_port_is_forwarded():
    [published], parameters = BERTH["history"]["ports"], parameters_of("history")
    assert (parameters["host"], parameters["port"]) == ("0.0.0.0", int(published.split(":")[-1]))


def test_the_log_is_in_a_named_volume():
    [volume] = COMPOSE["volumes"]
    assert f"{volume}:{KAFKA['environment']['KAFKA_LOG_DIRS']}" in KAFKA["volumes"]


def test_the_images_are_those_that_the_tests_and_the_manual_name():
    [base] = re.findall(r"ARG BASE_IMAGE=(.+)", (ROOT / "deploy/Dockerfile").read_text())
    named = set(re.findall(r"`((?:python|apache/kafka):.+?)`", (ROOT / "docs/containers.md").read_text()))
    assert named == {base, KAFKA["image"]} == {base, f"apache/kafka:{VERSION}"}


def test_the_sample_leaves_one_pod_waiting_for_a_gpu():
    replay = [sys.executable, "-m", "berth", "replay", *parameters_of("feed")["paths"], "-o", "jsonl"]
    decisions = list(map(json.loads, subprocess.check_output(replay, cwd=ROOT).splitlines()))
    bound = {each["pod"] for each in decisions if each["type"] == "Bound"}
    assert len(bound) == 10
    assert {each["pod"] for each in decisions} - bound == {"shop/training"}


@pytest.mark.parametrize(("status", "exits"), [(200, 0), (503, 1)])
def test_the_health_check_passes_only_a_ready_service(status, exits):
    class Service(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status if self.path == "/readyz" else 404)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Service) as server:
        Thread(target=server.handle_request, daemon=True).start()
        check = [sys.executable, ROOT / "deploy/ready.py", str(server.server_port)]
        assert subprocess.run(check, timeout=60).returncode == exits
