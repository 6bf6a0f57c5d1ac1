"""Real Kafka brokers on loopback: in a container, or from Apache Kafka's own jars."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

VERSION = "4.2.1"
CLUSTER_ID = "YmVydGgtdGVzdC1icm9rZQ"
JAVA = ["java", "-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
PROTOCOLS = "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL"
POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>berth</groupId><artifactId>test-broker</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>{version}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>"""

_ports_given = set()


class NoBrokerError(Exception):
    """This machine lacks what a broker needs. The message says how to get it."""


def free_ports(count):
    """Never one given before: its process may not be listening yet, and the kernel thinks it free."""
    ports = []
    while len(ports) < count:
        with socket.create_server(("127.0.0.1", 0)) as server:
            port = server.getsockname()[1]
        if port not in _ports_given:
            _ports_given.add(port)
            ports.append(port)
    return ports


def wait_for(probe, what, seconds=60):
    """The probe's first true answer. The limit only ends a test that would otherwise hang."""
    give_up_at = time.monotonic() + seconds
    while not (answer := probe()):
        if time.monotonic() > give_up_at:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.1)
    return answer


def jars():
    named = os.environ.get("KAFKA_LIBS")
    libs = Path(named) if named else Path.home() / ".cache" / f"kafka-{VERSION}" / "libs"
    if not shutil.which("java") or not (libs.exists() or shutil.which("mvn")):
        raise NoBrokerError(
            "install Java 17 and Maven (apt install default-jre-headless maven), "
            "or Java 17 alone with KAFKA_LIBS set to the libs folder of an Apache Kafka download"
        )
    if not libs.exists():
        libs.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=libs.parent) as scratch:
            Path(scratch, "pom.xml").write_text(POM.format(version=VERSION))
            fetch = ["mvn", "--batch-mode", "--quiet", "dependency:copy-dependencies"]
            subprocess.run(fetch, cwd=scratch, check=True)
            Path(scratch, "target", "dependency").rename(libs)
    return libs


def common_settings(size):
    return {
        "process.roles": "broker,controller",
        "controller.listener.names": "CONTROLLER",
        "inter.broker.listener.name": "PLAINTEXT",
        "listener.security.protocol.map": PROTOCOLS,
        "auto.create.topics.enable": "false",
        "group.initial.rebalance.delay.ms": 0,
        "offsets.topic.num.partitions": size,
        "offsets.topic.replication.factor": size,
        "transaction.state.log.num.partitions": size,
        "transaction.state.log.replication.factor": size,
        "transaction.state.log.min.isr": min(size, 2),
    }


class Broker:
    """One Java process, both broker and controller. `kill` and then `start` keeps its data."""

    def __init__(self, folder, settings):
        self._java = [*JAVA, "-cp", f"{jars()}/*"]
        self._settings, self._log = folder / "server.properties", folder / "broker.log"
        self._process = None
        folder.mkdir()
        settings = settings | {"log.dirs": folder / "data"}
        self._settings.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))

    def format(self, *arguments):
        tool = ["kafka.tools.StorageTool", "format", "--cluster-id", CLUSTER_ID, "--config", self._settings]
        subprocess.run([*self._java, *tool, *arguments], check=True, capture_output=True)

    def start(self):
        with self._log.open("wb") as log:
            command = [*self._java, "kafka.Kafka", self._settings]
            self._process = subprocess.Popen(command, stdout=log, stderr=log)

    def wait_until_started(self):
        def has_started():
            log = self._log.read_text()
            assert self._process.poll() is None, log[-3000:]
            return "Kafka Server started" in log

        wait_for(has_started, "the broker to start", 180)

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()


class Kafka:
    """A cluster from the jars. `secure_ports` opens a listener for each protocol that it names."""

    def __init__(self, size=1, *, secure_ports=None, settings=None, format_arguments=()):
        jars()
        ports = free_ports(2 * size)
        voters = ",".join(f"{node}@127.0.0.1:{ports[size + node]}" for node in range(size))
        secure = "".join(f",{name}://127.0.0.1:{port}" for name, port in (secure_ports or {}).items())
        self.address = ",".join(f"127.0.0.1:{port}" for port in ports[:size])
        self.brokers = []
        self._folder = Path(tempfile.mkdtemp(prefix="kafka-"))
        self._format_arguments = format_arguments
        for node in range(size):
            listeners = f"PLAINTEXT://127.0.0.1:{ports[node]},CONTROLLER://127.0.0.1:{ports[size + node]}"
            own = {"node.id": node, "listeners": listeners + secure, "controller.quorum.voters": voters}
            self.brokers.append(
                Broker(self._folder / str(node), common_settings(size) | own | (settings or {}))
            )

    def __enter__(self):
        try:
            for broker in self.brokers:
                broker.format(*self._format_arguments)
                broker.start()
            for broker in self.brokers:
                broker.wait_until_started()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for broker in self.brokers:
            broker.kill()
        shutil.rmtree(self._folder)


@contextmanager
def one_broker():
    """The address of a broker: in a container where a Docker engine answers, else from the jars."""
    if _docker_answers():
        with _container() as address:
            yield address
        return
    try:
        kafka = Kafka()
    except NoBrokerError as error:
        raise NoBrokerError(f"start a Docker engine, or {error}") from None
    with kafka:
        yield kafka.address


def _docker_answers():
    import docker

    try:
        return docker.from_env(timeout=5).ping()
    except (docker.errors.DockerException, OSError):
        return False


@contextmanager
def _container():
    """testcontainers' own `KafkaContainer` drives Confluent's images only."""
    from testcontainers.core.container import DockerContainer

    [port] = free_ports(1)
    settings = common_settings(1) | {
        "node.id": 0,
        "listeners": f"PLAINTEXT://:{port},CONTROLLER://127.0.0.1:9093",
        "advertised.listeners": f"PLAINTEXT://127.0.0.1:{port}",
        "controller.quorum.voters": "0@127.0.0.1:9093",
    }
    container = DockerContainer(os.environ.get("KAFKA_IMAGE", f"apache/kafka:{VERSION}"))
    # `with_bind_ports` would publish it on every interface.
    container.ports[f"{port}/tcp"] = ("127.0.0.1", port)
    container.with_env("CLUSTER_ID", CLUSTER_ID)
    for name, value in settings.items():
        container.with_env(f"KAFKA_{name.upper().replace('.', '_')}", str(value))
    with container:
        wait_for(lambda: b"Kafka Server started" in b"".join(container.get_logs()), "the container", 180)
        yield f"127.0.0.1:{port}"
