"""What deploy/kubernetes holds is valid, starts real commands, and grants no more than they use."""

import re

import click
import pytest
import yaml

from berth.bridge.api import plural_of
from berth.cli.main import main
from berth.inputs import read_config
from berth.model.kinds import KINDS
from tests.bridge.support import DEPLOY, ROOT, manifests


def of_kind(text, *kinds):
    return [each for each in yaml.safe_load_all(text) if each["kind"] in kinds]


def granted(text):
    bound = {each["roleRef"]["name"] for each in of_kind(text, "ClusterRoleBinding", "RoleBinding")}
    roles = [each for each in of_kind(text, "ClusterRole", "Role") if each["metadata"]["name"] in bound]
    rules = [rule for role in roles for rule in role["rules"]]
    return {(verb, resource) for rule in rules for verb in rule["verbs"] for resource in rule["resources"]}


@pytest.mark.parametrize("components", [(), ("taints", "descheduling"), ("shadow",)])
def test_the_api_server_accepts_them_and_berth_their_arguments(control_plane, components):
    text = manifests(control_plane, *components)
    applied = control_plane.kubectl("apply", "--dry-run=server", "--validate=strict", "-f", "-", feed=text)
    # A pod that the restricted standard would refuse is only a warning on its Deployment.
    assert applied.stderr == ""
    budgets = [each["spec"]["selector"] for each in of_kind(text, "PodDisruptionBudget")]
    for deployment in of_kind(text, "Deployment"):
        spec = deployment["spec"]
        [container] = spec["template"]["spec"]["containers"]
        name, *arguments = container["args"]
        command = main.get_command(click.Context(main), name)
        parsed = command.make_context(name, [*arguments, "--brokers=kafka:9092", "--cluster=c"]).params
        assert parsed["port"] == container["ports"][0]["containerPort"]
        assert (spec["replicas"] == 2 and spec["selector"] in budgets) or "history" in arguments
        assert (name == "bridge") == spec["template"]["spec"].get("automountServiceAccountToken", True)


def test_a_shadow_may_read_what_berth_reads_and_do_nothing_else(control_plane):
    reads = {(verb, plural_of(kind)) for kind in KINDS for verb in ("list", "watch")}
    assert granted(manifests(control_plane, "shadow")) == reads


def test_the_shipped_config_is_valid():
    notices = []
    read_config([str(DEPLOY / "config.yaml")], notices.append)
    assert notices == []


def test_the_overlay_in_the_manual_works(control_plane, tmp_path):
    [overlay] = re.findall(
        r"```yaml\n(# kustomization.yaml.*?)```", (ROOT / "docs/bridge.md").read_text(), re.S
    )
    (tmp_path / "berth").symlink_to(ROOT)
    (tmp_path / "kustomization.yaml").write_text(overlay)
    text = control_plane.kubectl("kustomize", tmp_path).stdout
    [environment] = [each for each in of_kind(text, "ConfigMap") if "BERTH_CLUSTER" in each["data"]]
    assert environment["data"]["BERTH_CLUSTER"] == "prod"
    for deployment in of_kind(text, "Deployment"):
        [container] = deployment["spec"]["template"]["spec"]["containers"]
        assert container["image"] == "registry.example/berth:latest"
        assert container["envFrom"][0]["configMapRef"]["name"] == environment["metadata"]["name"]
