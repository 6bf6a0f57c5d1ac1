import json

import pytest

from tests.explain.support import DUMP, SAMPLES, at, berth, claiming, saved
from tests.explain.test_command import MOST_ALLOCATED
from tests.support.objects import HOST, ZONE, lease, make, node, owned_by, pod

RUNNING = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
NODES = [node("a", zone="a"), node("b", zone="b")]


@pytest.fixture
def file(tmp_path):
    def save(*documents, name=None):
        return saved(tmp_path / (name or f"{len(list(tmp_path.iterdir()))}.json"), *documents)

    return save


def runs(*arguments):
    result = berth("whatif", *arguments, "-o", "json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)["runs"]


def replicas(run):
    return {
        each["name"].partition("/")[2]: (each["desired"], each["before"], each["after"])
        for each in run["workloads"]
    }


def web(name, on=None, kind="Rollout", **fields):
    metadata = owned_by(kind, "web") | {"uid": f"uid-{name}"}
    return pod(
        name,
        labels={"app": "web"},
        on=on,
        metadata=metadata,
        status=RUNNING if on else {},
        **{"cpu": "1"} | fields,
    )


def workload(kind, count, cpu="1", name="web", **spec):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod(name, cpu=cpu)["spec"]}
    wishes = {"replicas": count, "selector": {"matchLabels": {"app": name}}, "template": template}
    return make(kind, name, "apps/v1", spec=wishes | spec)


def budget(name="web", **spec):
    return make(
        "PodDisruptionBudget", name, "policy/v1", spec={"selector": {"matchLabels": {"app": "web"}}} | spec
    )


def test_the_loss_of_a_zone_to_the_shop():
    baseline, outage = runs(DUMP, "--fail", f"{ZONE}=east-a")
    assert [(run["name"], run["bound"], run["evicted"]) for run in (baseline, outage)] == [
        ("baseline", 18, 0),
        ("scenario", 17, 4),
    ]
    assert replicas(outage) == {"logs": (4, 6, 4), "db": (4, 3, 2), "web": (9, 9, 9)}
    assert outage["failure"]["unrecovered"] == ["StatefulSet shop/db"]
    assert outage["problems"] == ["StatefulSet shop/db ends with 2 replicas, and the baseline with 3"]
    checked = berth("whatif", DUMP, "--fail", f"{ZONE}=east-a", "--check")
    assert checked.exit_code == 1
    assert "shop/db-1 cannot be replaced until the dead node is deleted" in checked.stdout


@pytest.mark.parametrize("with_leases", [False, True])
@pytest.mark.parametrize("fork", [(), ("--at", "100s")])
def test_recovery_takes_the_grace_period_and_the_toleration(file, with_leases, fork):
    events = at(0, *NODES, web("w", "a"), web("safe", "b"))
    for second in range(0, 601, 10):
        events += at(second, *((lease("a"), lease("b")) if with_leases else NODES))
    baseline, outage = runs(file(*events), "--fail", "a", *fork)
    assert (baseline["evicted"], outage["evicted"], outage["bound"]) == (0, 1, 2)
    assert (outage["failure"]["recovery_seconds"], outage["problems"]) == (350, [])


def test_when_every_node_dies_nothing_is_evicted_and_nothing_counts_as_alive(file):
    _, outage = runs(file(*NODES, web("w", "a")), "--fail", ZONE)
    assert (outage["evicted"], replicas(outage)) == (0, {"web": (1, 1, 0)})
    assert outage["workloads"][0]["why"] == ["nothing evicts default/w from a dead node"]


def test_a_drain_goes_at_its_budgets_pace_and_clones_pods_of_any_controller(file):
    daemon = pod("agent", on="a", metadata=owned_by("DaemonSet", "agent"))
    dump = file(*NODES, daemon, *(web(f"w{each}", "a") for each in range(3)), budget(minAvailable=2))
    _, drained = runs(dump, "--drain", f"{ZONE}=a", "--check")
    # One leaves each time a replacement turns ready, and the last then has its grace period.
    assert (drained["evicted"], drained["bound"], drained["drain"]["seconds"]) == (3, 4, 10 + 10 + 30)


@pytest.mark.parametrize(
    ("budgets", "evicted", "reason"),
    [
        (
            [budget(minAvailable=2)],
            0,
            "PodDisruptionBudget default/web allows no disruption (2 healthy, and it needs 2)",
        ),
        (
            [budget(minAvailable=1)],
            1,
            "PodDisruptionBudget default/web allows no disruption (1 healthy, and it needs 1)",
        ),
        (
            [budget(minAvailable=0), budget("twin", minAvailable=0)],
            0,
            "the Eviction API refuses a pod under several budgets: default/twin and default/web",
        ),
    ],
)
def test_a_drain_names_what_blocks_it(file, budgets, evicted, reason):
    dump = file(node("a"), web("w0", "a"), web("w1", "a"), *budgets)
    _, drained = runs(dump, "--drain", "a")
    assert (drained["evicted"], drained["drain"]["blockers"][0]["reason"]) == (evicted, reason)
    checked = berth("whatif", dump, "--drain", "a", "--check")
    assert (checked.exit_code, reason in checked.stdout) == (1, True)


def test_a_drain_loses_bare_pods_and_ends_though_a_pod_keeps_coming_back(file):
    stubborn = web("w", "a", tolerations=[{"operator": "Exists"}])
    _, drained = runs(file(node("a"), stubborn, pod("bare", on="a")), "--drain", "a")
    assert (drained["evicted"], len(drained["drain"]["returned"])) == (2, 1)
    assert drained["problems"] == ["Pod default/bare ends with 0 replicas, and the baseline with 1"]


@pytest.mark.parametrize(
    ("selector", "complaint"),
    [
        ("zone=a", f"matches no node; nodes have {HOST}=a, {ZONE}=a"),
        ("a==(", "is not a node's name"),
        ("", "is not a node's name"),
    ],
)
def test_a_selector_that_matches_no_node_is_an_error(file, selector, complaint):
    for option in ("--drain", "--fail"):
        result = berth("whatif", file(*NODES), option, selector)
        assert (result.exit_code, complaint in result.stderr, result.stdout) == (2, True, "")


def test_the_rest_of_the_log_plays_on_and_cannot_undo_the_scenario(file):
    log = file(
        *at(0, *NODES, web("short-lived", "a")),
        *at(1000, NODES[0], web("short-lived", "a"), web("late", "a")),
        *at(2000, web("short-lived"), kind="DELETED"),
    )
    baseline, drained = runs(log, "--at", "10s", "--drain", "a")
    assert (baseline["bound"], drained["bound"], drained["evicted"], drained["drain"]["returned"]) == (
        1,
        1,
        1,
        [],
    )


def test_applying_the_shop_again_changes_nothing():
    baseline, applied = runs(DUMP, "--add", SAMPLES / "shop.yaml")
    assert (applied["bound"], applied["pending"]) == (baseline["bound"], baseline["pending"])
    assert applied["wait_seconds"]["max"] == 0
    assert applied["problems"] == ["StatefulSet shop/db is incomplete: 3 of 4 placed, 1 pending"]


@pytest.mark.parametrize(("surge", "unavailable", "pending", "status"), [(1, 0, 1, 1), (0, 1, 0, 0)])
def test_a_rollout_on_a_full_cluster_keeps_to_its_limits(file, surge, unavailable, pending, status):
    strategy = {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}
    arguments = [
        file(node("a"), workload("Deployment", 4)),
        "--add",
        file(workload("Deployment", 4, "900m", strategy=strategy)),
    ]
    _, rolled = runs(*arguments)
    assert (rolled["bound"], rolled["pending"]) == (4, pending)
    assert berth("whatif", *arguments, "--check").exit_code == status


def test_added_workloads_get_claims_the_default_class_and_limit_ranges(file):
    default = {"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}
    dump = file(
        node("a", zone="a"),
        make(
            "StorageClass",
            "fast",
            metadata=default,
            provisioner="x.test",
            volumeBindingMode="WaitForFirstConsumer",
        ),
        make(
            "LimitRange", "limits", spec={"limits": [{"type": "Container", "defaultRequest": {"cpu": "2"}}]}
        ),
    )
    claims = [{"metadata": {"name": "data"}, "spec": {"resources": {"requests": {"storage": "1Gi"}}}}]
    _, added = runs(dump, "--add", file(workload("StatefulSet", 3, None, "db", volumeClaimTemplates=claims)))
    assert replicas(added) == {"db": (3, 0, 2)}
    assert "insufficient cpu" in added["workloads"][0]["why"][0]


def test_a_kind_that_berth_cannot_play_fails_the_check(file):
    nightly = make("CronJob", "nightly", "batch/v1", spec={"jobTemplate": workload("Job", 1)})
    result = berth("whatif", file(*NODES), "--add", file(nightly, make("ConfigMap", "settings")), "--check")
    assert (result.exit_code, result.stdout.count("is unsupported")) == (1, 1)


def test_flags_combine_and_apply_once_for_each_config(file):
    configs = [
        each for name in ("most.json", "also.json") for each in ("--config", file(MOST_ALLOCATED, name=name))
    ]
    found = runs(
        file(node("a"), web("w", "a")), *configs, "--drain", "a", "--add", file(node("new")), "--check"
    )
    assert [(run["name"], run["bound"], run["evicted"]) for run in found] == [
        ("baseline", 1, 0),
        ("most", 1, 1),
        ("also", 1, 1),
    ]


def test_reschedule_places_all_but_daemons_anew_in_the_baseline_too(file):
    daemons = [pod(f"agent-{name}", on=name, metadata=owned_by("DaemonSet", "agent")) for name in "ab"]
    dump = file(*NODES, *daemons, web("w0", "a", memory="4Gi"), web("w1", "a", memory="4Gi"))
    most = file(MOST_ALLOCATED)
    assert [
        (run["peak_nodes"], run["zone_skew"]) for run in runs(dump, "--config", most, "--reschedule")
    ] == [(2, 0), (1, 2)]
    assert "--reschedule places them all" in berth("whatif", dump, "--config", most).stdout


def test_a_config_holds_from_the_start_or_from_the_fork(file):
    small = {"cpu": "2", "memory": "8Gi"}
    log = file(
        *at(0, *NODES, pod("one", **small)), *at(60, pod("two", **small)), *at(3600, pod("whole", cpu="4"))
    )
    most = file(MOST_ALLOCATED)
    spread, packed = runs(log, "--config", most)
    assert [(run["bound"], run["pending"]) for run in (spread, packed)] == [(2, 1), (3, 0)]
    assert (spread["node_hours"], packed["node_hours"]) == (pytest.approx(1 + 59 / 60, abs=0.001), 1)
    assert [runs(log, "--config", most, "--at", fork)[1]["bound"] for fork in ("30s", "90s")] == [3, 2]
    assert [run["bound"] for run in runs(log, "--baseline-config", most)] == [3]


def test_a_failure_is_timed_the_same_under_a_config_that_starts_at_the_fork(file):
    log = file(*at(0, *NODES, web("w", "a")), *at(5000, pod("late")))
    _, outage = runs(log, "--at", "1000s", "--config", file(MOST_ALLOCATED), "--fail", "a")
    assert outage["failure"]["recovery_seconds"] == 350


def test_stranded_is_what_no_pod_could_use(file):
    [run] = runs(file(*NODES, pod("p", cpu="3", memory="1Gi", on="a")))
    assert run["stranded"] == {"cpu": 1000, "memory": 15 * 2**30}


def test_a_dump_without_its_claims_says_so_and_blames_no_pod(file):
    dump = file(*NODES, web("w", "a", volumes=claiming("data")))
    result = berth("whatif", dump, "--drain", "a", "--check")
    assert result.exit_code == 0
    assert "Not checked: VolumeBinding" in result.stdout
    assert "kubectl get pdb -A -o yaml" in result.stdout


@pytest.mark.parametrize("fork", [(), ("--at", "30s")])
def test_a_journal_is_forked_from_the_placements_that_it_recorded(file, tmp_path, fork):
    log = file(*at(0, *NODES, web("w")), *at(60, pod("late")))
    berth("replay", log, "--journal", journal := tmp_path / "journal.jsonl")
    records = [json.loads(line) for line in journal.read_text().splitlines()]
    bound = next(each for each in records if each["type"] == "Bound")
    bound["node"] = elsewhere = {"a": "b", "b": "a"}[bound["node"]]
    _, outage = runs(saved(journal, *records), "--fail", elsewhere, *fork)
    assert {each["name"]: each["recovery_seconds"] for each in outage["workloads"]}["default/web"] == 350


def test_an_added_pod_with_a_generated_name_is_checked_too(file):
    hook = pod(None, cpu="64", metadata={"generateName": "hook-"})
    _, added = runs(file(*NODES), "--add", file(hook))
    assert added["problems"] == ["Pod default/hook-added-1 is incomplete: 0 of 1 placed, 1 pending"]
