"""Runs berth's commands as processes against a real broker, and watches them with kcat."""

import json
import os
import shutil
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from itertools import count
from uuid import uuid4

from tests.support.broker import NoBrokerError, free_ports, wait_for

CORE = ("admission", "scheduler", "hints", "lifecycle")
SERVICES = (*CORE, "descheduler")
BERTH = [sys.executable, "-m", "berth"]


class Process:
    def __init__(self, command, environment, log, port=None):
        self.command, self.port = command, port
        self._log = log
        with log.open("wb") as output:
            self._process = subprocess.Popen(command, env=environment, stdout=output, stderr=output)

    @property
    def running(self):
        return self._process.poll() is None

    @property
    def output(self):
        return self._log.read_text()

    def logged(self, event):
        whole_lines = self.output.split("\n")[:-1]
        entries = [json.loads(line) for line in whole_lines if line.startswith("{")]
        return [entry for entry in entries if entry["event"] == event]

    def wait_to_log(self, event, times=1):
        def entries():
            was_running, found = self.running, self.logged(event)
            assert was_running or len(found) >= times, self.output
            return len(found) >= times and found

        return wait_for(entries, f"{self._log.name} to log {event!r}")

    def get(self, page):
        """The status and the text of one of its pages."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(f"http://127.0.0.1:{self.port}/{page}", timeout=30) as reply:
                return reply.status, reply.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()
        except OSError:
            return None, ""

    def pause(self):
        self._process.send_signal(signal.SIGSTOP)

    def resume(self):
        self._process.send_signal(signal.SIGCONT)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def terminate(self):
        self._process.terminate()

    def wait(self):
        return self._process.wait(60)

    def stop(self):
        self.terminate()
        return self.wait()


class Live:
    """One cluster on a broker. Leaving it ends the processes that it started."""

    def __init__(self, brokers, folder, environment=None):
        if not shutil.which("kcat"):
            raise NoBrokerError("install kcat, the independent client (apt install kcat)")
        self.brokers = brokers
        self.cluster = f"test-{uuid4().hex[:8]}"
        self.folder = folder
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("BERTH_")}
        own = {"BERTH_BROKERS": brokers, "BERTH_CLUSTER": self.cluster}
        self.environment = inherited | own | (environment or {})
        self.processes = []
        self._numbers = count()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        # A killed process would hold up the next test's group until its session ran out.
        for process in self.processes:
            process.resume()
            process.terminate()
        for process in self.processes:
            try:
                process.wait()
            finally:
                process.kill()

    def topic(self, name):
        return f"berth.{self.cluster}.{name}"

    def file(self, *documents):
        path = self.folder / f"{self.cluster}-{next(self._numbers)}.json"
        path.write_text("\n".join(map(json.dumps, documents)))
        return path

    def settings(self, **settings):
        return self.file({"apiVersion": "berth/v1", "kind": "BerthConfiguration", **settings})

    def start(self, *arguments, port=None, environment=None):
        log = self.folder / f"{self.cluster}-{next(self._numbers)}-{arguments[0]}.log"
        serving = ("--port", port) if port else ()
        command = [*BERTH, *map(str, (*arguments, *serving))]
        self.processes.append(Process(command, self.environment | (environment or {}), log, port))
        return self.processes[-1]

    def run(self, *arguments, http=False, environment=None):
        port = free_ports(1)[0] if http else None
        return self.start("run", *arguments, port=port, environment=environment)

    def berth(self, *arguments, exits=0, environment=None):
        command, environment = [*BERTH, *map(str, arguments)], self.environment | (environment or {})
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
        assert done.returncode == exits, done.stdout[-3000:] + done.stderr
        return done

    def send(self, *documents, to="events", options=()):
        """Each is a message: bytes as they are, anything else as JSON."""
        lines = [each if isinstance(each, bytes) else json.dumps(each).encode() for each in documents]
        self.kcat("-P", "-t", self.topic(to), *options, feed=b"\n".join(lines) + b"\n")

    def messages(self, name):
        """The keys and values of a topic's committed messages."""
        committed = ("-X", "isolation.level=read_committed", "-X", "fetch.wait.max.ms=10")
        printed = self.kcat("-C", "-e", "-q", "-t", self.topic(name), "-f", "%k %s\n", *committed)
        return [line.partition(" ")[::2] for line in printed.splitlines()]

    def read(self, name, kind=None):
        values = [json.loads(value) for _, value in self.messages(name)]
        return [value for value in values if kind in (None, value.get("type"))]

    def wait_to_read(self, name, at_least=1, kind=None):
        def enough():
            values = self.read(name, kind)
            return len(values) >= at_least and values

        return wait_for(enough, f"{at_least} of {kind or 'anything'} on {name}")

    def kcat(self, *arguments, feed=None):
        command = ["kcat", "-b", self.brokers, *arguments]
        done = subprocess.run(command, input=feed, capture_output=True, timeout=120)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode()
