import json
from datetime import timedelta
from pathlib import Path

from click.testing import CliRunner

from berth.cli.main import main
from tests.support.story import START

SAMPLES = Path(__file__).parent.parent / "data" / "samples"
DUMP = SAMPLES / "kubectl-get-all.yaml"


def berth(*arguments):
    unset = {"BERTH_BROKERS": None, "BERTH_CLUSTER": None}
    return CliRunner().invoke(main, list(map(str, arguments)), env=unset, catch_exceptions=False)


def saved(path, *documents):
    path.write_text("".join(json.dumps(each) + "\n" for each in documents))
    return path


def at(second, *objects, kind="MODIFIED"):
    time = (START + timedelta(seconds=second)).isoformat()
    return [{"type": kind, "time": time, "object": each} for each in objects]


def claiming(name):
    return [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]
