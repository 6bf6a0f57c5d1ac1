import json

from tests.support.live import Live
from tests.support.objects import node, pod

NODES = [node(f"n{number}") for number in range(6)]
PODS = [pod(f"p{number}", cpu="1") for number in range(18)]


def placements(decisions):
    return sorted((each["pod"], each["node"]) for each in decisions if each["type"] == "Bound")


def test_a_live_journal_replays_to_its_own_bindings(broker, tmp_path):
    with Live(broker, tmp_path) as live:
        live.run("all")
        live.berth("produce", live.file(*NODES, *PODS))
        bindings = live.wait_to_read("bindings", 18)
        exported = tmp_path / "journal.jsonl"
        exported.write_text(live.berth("export").stdout)
        for source in ([], [exported]):
            printed = live.berth("replay", *source, "-o", "jsonl").stdout
            assert placements(map(json.loads, printed.splitlines())) == placements(bindings)
