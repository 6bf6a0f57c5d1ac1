"""SIGTERM ends a service with 0, whatever it is doing."""

import socket
import sys

import pytest

from tests.support.live import Live, Process

WITH_A_STUCK_THREAD = """
import threading
from berth.cli.main import main
from berth.kafka import process

process.EXIT_SECONDS = 1
threading.Thread(target=threading.Event().wait).start()
main()
"""


@pytest.mark.parametrize("service", ["all", "history"])
def test_a_service_stops_while_its_first_broker_has_not_answered(tmp_path, service):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        mute.settimeout(60)
        with Live(f"127.0.0.1:{mute.getsockname()[1]}", tmp_path) as live:
            process = live.run(service, http=True)
            with mute.accept()[0]:
                assert (process.stop(), process.output) == (0, "")


def test_a_thread_that_never_ends_does_not_keep_the_process(live):
    command = [sys.executable, "-c", WITH_A_STUCK_THREAD, "run", "admission"]
    process = Process(command, live.environment, live.folder / "stuck.log")
    live.processes.append(process)
    process.wait_to_log("leading")

    assert process.stop() == 0
