"""The example in docs/descheduler.md, through the command line."""

import json
from pathlib import Path

import pytest

from berth.cli.main import main

EXAMPLE = Path(__file__).parents[2] / "examples/descheduling"


@pytest.mark.parametrize(("node_fit", "evictions", "pending"), [("true", 2, 0), ("false", 3, 1)])
def test_node_fit_evicts_only_as_many_as_the_new_zone_can_take(tmp_path, capfd, node_fit, evictions, pending):
    policy = tmp_path / "policy.yaml"
    policy.write_text((EXAMPLE / "policy.yaml").read_text().replace("nodeFit: true", f"nodeFit: {node_fit}"))
    arguments = ["replay", str(EXAMPLE / "cluster.yaml"), "--config", str(policy), "--until", "15m"]

    main([*arguments, "-o", "jsonl"], standalone_mode=False)
    lines = [json.loads(line) for line in capfd.readouterr().out.splitlines()]

    assert sum(line["type"] == "Evicted" for line in lines) == evictions
    assert len({line["pod"] for line in lines if line["type"] == "Unschedulable"}) == pending
