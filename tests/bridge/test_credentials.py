"""Finding a cluster, and staying signed in to it."""

import json
import os
import socket
import sys
from pathlib import Path

import pytest
from kubernetes_asyncio.config import incluster_config

from berth.bridge import reading
from berth.bridge.api import connected
from berth.bridge.errors import ApiError
from berth.bridge.kubeconfig import Kubeconfig, find_kubeconfig
from berth.model.config import AdmissionSettings
from berth.model.errors import BadInputError
from tests.bridge.proxy import status
from tests.bridge.support import as_bridge, command, pod
from tests.support.objects import make, node

EXEC_VERSION = "client.authentication.k8s.io/v1"


def exec_user(token_file):
    credential = f"dict(apiVersion={EXEC_VERSION!r}, kind='ExecCredential', status=dict(token=token))"
    program = f"import json; token = open({str(token_file)!r}).read(); print(json.dumps({credential}))"
    plugin = {"apiVersion": EXEC_VERSION, "command": sys.executable, "args": ["-c", program]}
    return {"exec": plugin | {"interactiveMode": "Never"}}


async def connect(path):
    async with connected(find_kubeconfig(str(path), None)) as api:
        await api.call("GET", "/api/v1/nodes")


def test_kubectl_berth_explains_a_pod_of_the_current_context(plane, tmp_path):
    plane.create(make("Namespace", "team"), node("n1"), pod("large", cpu="9", namespace="team"))
    (token := tmp_path / "token").write_text(plane.token_of("berth-bridge", "berth"))
    current = plane.kubeconfig(exec_user(token), namespace="team")
    overruled = plane.kubeconfig({"token": "wrong"}, current="elsewhere")
    environment = {
        "KUBECONFIG": os.pathsep.join(map(str, (tmp_path / "missing", current, overruled))),
        "PATH": os.pathsep.join((str(Path(sys.executable).parent), os.environ["PATH"])),
    }
    told = plane.kubectl("berth", "explain", "--pod", "large", environment=environment).stdout
    assert "team/large" in told
    assert "Insufficient cpu" in told


def test_a_kubeconfig_stands_for_the_cluster_as_it_is_now(plane, proxy):
    plane.create(
        node("n1"), pod("web", schedulerName="default-scheduler"), pod("theirs", schedulerName="other")
    )
    printed = command("replay", "--kubeconfig", as_bridge(plane, proxy), "-o", "jsonl").stdout
    assert [(each["type"], each["pod"]) for each in map(json.loads, printed.splitlines())] == [
        ("Bound", "default/web")
    ]
    assert not proxy.count("^(?!GET)|watch=true")
    assert (
        "take the place of INPUT" in command("replay", "x.yaml", "--kubeconfig", plane.admin, exits=2).stderr
    )


async def test_credentials_that_stop_working_are_read_again(plane, proxy, tmp_path):
    (token := tmp_path / "token").write_text(plane.token_of("berth-bridge", "berth"))
    kubeconfig = plane.kubeconfig(exec_user(token), server=proxy.address)
    async with connected(find_kubeconfig(str(kubeconfig), None)) as api:
        with pytest.raises(ApiError, match="403"):
            await api.call("GET", "/api/v1/secrets")
        token.write_text(json.loads(plane.admin.read_text())["users"][0]["user"]["token"])
        proxy.fail("/secrets", status(401), times=1)
        assert b"SecretList" in await api.call("GET", "/api/v1/secrets")


async def test_in_a_pod_its_service_account_is_used(plane, monkeypatch, tmp_path):
    (token := tmp_path / "token").write_text(plane.token_of("berth-bridge", "berth"))
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(token))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(plane.authority))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(plane.port))
    assert find_kubeconfig(None, None) == Kubeconfig()
    async with connected(Kubeconfig()) as api:
        assert b"NodeList" in await api.call("GET", "/api/v1/nodes")


async def test_a_watch_that_falls_silent_is_given_up(plane, monkeypatch):
    """The server would end it after ten seconds, and here it is overdue long before that."""
    monkeypatch.setattr(reading, "OVERDUE_SECONDS", -9.5)
    async with connected(find_kubeconfig(str(as_bridge(plane)), None)) as api:
        reader = reading.Reader(api, "test", AdmissionSettings, print)
        watch = reader.watching("Node", (await reader.listing("Node")).version)
        with pytest.raises(ApiError, match="cannot reach the API server"):
            _ = [batch async for batch in watch]


async def test_a_client_certificate_is_found_beside_its_kubeconfig(plane):
    await connect(plane.kubeconfig({"client-certificate": "admin.crt", "client-key": "account.key"}))
    with pytest.raises(ApiError, match="system:anonymous"):
        await connect(plane.kubeconfig({"username": "nobody"}))


async def test_wrong_credentials_are_bad_input(plane):
    with pytest.raises(BadInputError, match="does not accept its credentials"):
        await connect(plane.kubeconfig({"token": "wrong"}))
    failing = {
        "exec": {"apiVersion": EXEC_VERSION, "command": sys.executable, "args": ["-c", "exit('log in')"]}
    }
    with pytest.raises(BadInputError, match="log in"):
        await connect(plane.kubeconfig(failing))


def test_a_server_that_is_not_there_is_exit_3(plane):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unlistening.getsockname()[1]}"
        kubeconfig = plane.kubeconfig({"token": "any"}, server=f"https://{address}")
        done = command("bridge", "--kubeconfig", kubeconfig, "--brokers", address, "--cluster", "c", exits=3)
    assert done.stderr.startswith(f"error: cannot reach the API server at https://{address}")


def test_a_bridge_that_may_not_read_a_kind_does_not_start(proxy, berth):
    proxy.fail(r"/persistentvolumes\?", status(403))
    berth.run("admission")
    bridge = berth.bridge()
    assert bridge.wait() == 2
    assert "berth cannot schedule unless it may list persistentvolumes" in bridge.output
    assert not berth.read("events", "ADDED")


CONTEXT = "current-context: a\ncontexts: [{name: a, context: {cluster: a, user: a}}]\n"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (None, "No such file"),
        ("", "there is no current context"),
        ("users:\n- user: {token: hunter2: [\n", "line 2: not a kubeconfig"),
        ("hunter2", "not a kubeconfig"),
        ("current-context: b", "there is no context b"),
        (CONTEXT + "users: [{name: a, token: hunter2}]", "Expected key user"),
        (CONTEXT + "users: [{token: hunter2}]", "not a kubeconfig"),
        (CONTEXT + "clusters: [{name: a, cluster: {insecure-skip-tls-verify: true}}]", "names no server"),
    ],
)
async def test_a_bad_kubeconfig_is_named_and_never_quoted(tmp_path, text, complaint):
    path = tmp_path / "config"
    if text is not None:
        path.write_text(text)
    with pytest.raises(BadInputError, match=complaint) as raised:
        await connect(path)
    assert str(path) in str(raised.value)
    assert "hunter2" not in str(raised.value)


def test_with_no_kubeconfig_anywhere_it_says_where_it_looked():
    with pytest.raises(BadInputError, match=r"there is no kubeconfig at .*no-kubeconfig: give --kubeconfig"):
        find_kubeconfig(None, None)
