import json
import os
import subprocess
import sys

import pytest


@pytest.fixture
def berth(tmp_path):
    """Runs the real command in a folder of its own."""

    def run(*arguments, stdin="", **variables):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("BERTH_")}
        command = [sys.executable, "-m", "berth", *map(str, arguments)]
        return subprocess.run(
            command,
            cwd=tmp_path,
            env=environment | variables,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
        )

    return run


@pytest.fixture
def save(tmp_path):
    def saved(name, *documents):
        (tmp_path / name).write_text("".join(json.dumps(each) + "\n" for each in documents))
        return name

    return saved
