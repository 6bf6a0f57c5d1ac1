"""Really runs the image, the compose file and the broker fixture. `make test` leaves this file out."""

import json
import os
import re
import shutil
import subprocess
import urllib.request
from pathlib import Path

import docker
import pytest

from tests.support.broker import CLUSTER_ID, free_ports, one_broker, wait_for
from tests.support.live import Live

ROOT = Path(__file__).parents[2]
NAME = "berth-check"
COMPOSE = os.environ.get("COMPOSE", "docker compose")
SAMPLE_PODS = 10


def example(words):
    """The one block of the manual's page that has these words."""
    blocks = re.findall(r"^```\w+\n(.*?)^```", (ROOT / "docs/containers.md").read_text(), re.M | re.S)
    [block] = [each for each in blocks if words in each]
    return block


class Stack:
    """The compose file, beside any copy of it that is already up."""

    def __init__(self, folder):
        self._web_port, kafka_port = free_ports(2)
        self.kafka = Live(f"127.0.0.1:{kafka_port}", folder)
        self.kafka.cluster = "demo"
        self.environment = os.environ | {
            "COMPOSE_FILE": "docker-compose.yml",
            "COMPOSE_PROJECT_NAME": NAME,
            "BERTH_IMAGE": NAME,
            "WEB_PORT": str(self._web_port),
            "KAFKA_PORT": str(kafka_port),
        }

    def run(self, script):
        command = ["bash", "-ec", script.replace("docker compose", COMPOSE)]
        done = subprocess.run(command, cwd=ROOT, env=self.environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout

    def get(self, page):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{self._web_port}/{page}", timeout=30) as reply:
            return reply.read().decode()

    def wait_to_bind(self, pod):
        def bound():
            return [each for each in self.kafka.read("bindings") if each["pod"] == pod]

        [binding] = wait_for(bound, f"{pod} to be bound")
        return binding

    def wait_to_show(self, binding):
        wait_for(lambda: json.loads(self.get("api/log"))["last"]["seq"] >= binding["seq"], "the page")
        residents = json.loads(self.get(f"api/node?name={binding['node']}"))["pods"]
        assert binding["pod"] in [each["pod"] for each in residents]


@pytest.fixture(scope="module")
def engine():
    client = docker.from_env(timeout=600)
    yield client
    client.close()


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    stack = Stack(tmp_path_factory.mktemp("stack"))
    stack.run("docker compose down --volumes")  # What a killed run left.
    try:
        stack.run(example("compose up"))
        stack.kafka.wait_to_read("bindings", SAMPLE_PODS)
        yield stack
    finally:
        print(stack.run("docker compose logs --tail 20; docker compose down --volumes"))


def containers_of(engine):
    found = engine.containers.list(all=True, filters={"label": f"com.docker.compose.project={NAME}"})
    return {each.labels["com.docker.compose.service"]: each for each in found}


def output_of(engine, image, command, **options):
    options |= {"read_only": True, "cap_drop": ["ALL"], "network_mode": "none", "remove": True}
    return engine.containers.run(image, command, **options).decode()


def test_every_service_is_healthy_and_none_is_root(stack, engine):
    containers = containers_of(engine)
    assert {name: each.exec_run("id -u").output for name, each in containers.items()} == {
        name: b"1000\n" if name == "kafka" else b"65532\n" for name in containers
    }
    assert [name for name, each in containers.items() if each.health != "healthy"] == ["feed"]


def test_the_page_shows_what_was_bound(stack):
    assert "<title>berth" in stack.get("")
    stack.wait_to_show(stack.wait_to_bind("shop/db-2"))


def test_the_waiting_pod_is_bound_when_a_gpu_arrives(stack):
    assert "Insufficient nvidia.com/gpu" in stack.kafka.wait_to_read("requeues")[0]["message"]
    assert "OK" in stack.run(example("gpu1"))
    assert stack.wait_to_bind("shop/training")["node"] == "gpu1"


@pytest.mark.parametrize("stop", ["down", "kill"])
def test_a_restart_keeps_the_log_and_binds_nothing_twice(stack, stop):
    def syncs_in(journal):
        return sum(each["type"] == "SyncEnded" for each in journal)

    journal, bindings = stack.kafka.read("journal"), stack.kafka.read("bindings")
    stack.run(f"docker compose {stop}; docker compose up --wait")
    wait_for(lambda: syncs_in(stack.kafka.read("journal")) > syncs_in(journal), "the sample to come again")

    # Anything that the feed set off is decided before this is.
    metadata, spec = {"name": stop, "namespace": "after"}, {"containers": [{"name": "app"}]}
    stack.kafka.send({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
    last = stack.wait_to_bind(f"after/{stop}")

    assert stack.kafka.read("journal")[: len(journal)] == journal
    assert stack.kafka.read("bindings") == [*bindings, last]
    stack.wait_to_show(bindings[0])
    stack.wait_to_show(last)
    assert "OK" in stack.run("docker compose exec -T feed berth verify")


def test_an_override_gives_admission_a_config(stack, tmp_path):
    override = tmp_path / "override.yml"
    override.write_text(example("--config"))
    assert "descheduler" not in stack.kafka.read("journal", "Configured")[-1]["config"]
    stack.run(f"docker compose --file docker-compose.yml --file {override} up --wait")
    wait_for(lambda: "descheduler" in stack.kafka.read("journal", "Configured")[-1]["config"], "the policy")


def test_services_stop_cleanly_when_asked(stack, engine):
    # Admission goes first: its last snapshot needs DNS, which podman 4.3 can lose when containers leave.
    stack.run("docker compose stop admission; docker compose stop")
    codes = {name: each.attrs["State"]["ExitCode"] for name, each in containers_of(engine).items()}
    expected = dict.fromkeys(codes, 0) | {"kafka": 143}  # Java's answer to SIGTERM.
    assert codes == expected, stack.run("docker compose logs --tail 10")


def test_the_image_decides_as_the_checkout_does(stack, engine):
    command = ["replay", "examples/zone-outage", "-o", "jsonl"]
    assert output_of(engine, NAME, command) == stack.kafka.berth(*command).stdout != ""


def test_the_image_has_pinned_libraries_and_no_test_tools(stack, engine):
    freeze = ["--no-cache-dir", "--python", "/opt/berth/bin/python", "list", "--format=freeze"]
    installed = set(output_of(engine, NAME, freeze, entrypoint="pip").lower().replace("_", "-").split())
    pinned = set((ROOT / "requirements.txt").read_text().split())
    assert [each.split("==")[0] for each in installed - pinned] == ["berth-scheduler"]
    assert not any(each.startswith(("pytest", "mypy==", "ruff")) for each in installed)


def test_a_plugin_can_be_added_to_the_image(stack, engine, tmp_path):
    context = shutil.copytree(ROOT / "examples/plugin", tmp_path / "plugin")
    (context / "Dockerfile").write_text(example("FROM berth").replace("FROM berth", f"FROM {NAME}"))
    image, _ = engine.images.build(path=str(context), rm=True)
    try:
        files = "examples/plugin/cluster.yaml --config examples/plugin/config.yaml"
        assert "TenantLimit" in output_of(engine, image.id, f"replay {files} -o jsonl")
    finally:
        image.remove()


def test_the_broker_fixture_runs_in_a_container(engine, tmp_path):
    def brokers():
        setting = f"CLUSTER_ID={CLUSTER_ID}"
        return [each for each in engine.containers.list() if setting in each.attrs["Config"]["Env"]]

    with one_broker() as address, Live(address, tmp_path) as live:
        [container] = brokers()
        assert {each["HostIp"] for port in container.ports.values() for each in port or []} == {"127.0.0.1"}
        live.run("all")
        live.berth("produce", ROOT / "examples/plugin/cluster.yaml")
        assert len(live.wait_to_read("bindings", 3)) == 3
    assert not brokers()
