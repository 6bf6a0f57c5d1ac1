import subprocess
from contextlib import ExitStack

import pytest

from tests.support.live import BERTH


@pytest.fixture(scope="module")
def serve():
    """Starts `berth serve` on these arguments, and gives its address."""
    with ExitStack() as stack:

        def start(*arguments, stdin=None):
            command = [*BERTH, "serve", *map(str, arguments), "--port", "0"]
            server = stack.enter_context(subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE))
            stack.callback(server.terminate)
            address = server.stdout.readline().decode().strip()
            assert address.startswith("http://127.0.0.1:")
            return address

        yield start
