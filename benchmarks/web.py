"""How long the web page's API takes to answer. Run it as `python -m benchmarks.web EVENTS`."""

import json
import subprocess
import sys
from pathlib import Path
from time import perf_counter
from typing import Any
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

MOMENTS = 20


def measure(events: Path) -> dict[str, float]:
    """By route, the slowest answer in seconds, over moments spread from the log's end to its start."""
    command = [sys.executable, "-m", "berth", "serve", str(events), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            if not (address := server.stdout and server.stdout.readline().strip()):
                raise RuntimeError(f"berth serve could not read {events}")
            return _slowest_answers(address)
        finally:
            server.terminate()


def _slowest_answers(address: str) -> dict[str, float]:
    opener = build_opener(ProxyHandler({}))
    slowest: dict[str, float] = {}

    def ask(route: str, **parameters: object) -> Any:
        started = perf_counter()
        with opener.open(f"{address}api/{route}?{urlencode(parameters)}") as reply:
            body = reply.read()
        slowest[route] = max(slowest.get(route, 0), perf_counter() - started)
        return json.loads(body)

    log = ask("log")
    first, last = log["first"]["seq"], log["last"]["seq"]

    def ask_cold(route: str, seq: int, **parameters: object) -> Any:
        """As a shared link does: the server has just been at a moment that is of no help."""
        ask("cluster", seq=first)
        return ask(route, seq=seq, **parameters)

    for step in range(MOMENTS):
        seq = last - (last - first) * step // MOMENTS
        cluster = ask_cold("cluster", seq)
        ask_cold("search", seq, q="1")
        pods = [group["pods"][0] for group in cluster["blocked"][:2]]
        if fullest := max(cluster["nodes"], key=lambda node: node["pods"], default=None):
            pods += [each["pod"] for each in ask_cold("node", seq, name=fullest["name"])["pods"][-1:]]
        for pod in pods:
            ask_cold("pod", seq, name=pod)
    return slowest


if __name__ == "__main__":
    print(json.dumps(measure(Path(sys.argv[1])), indent=2))
