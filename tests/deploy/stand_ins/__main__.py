"""Runs a command against podman and locally built images, for machines that cannot pull any.

python -m tests.deploy.stand_ins COMMAND...
"""

import os
import shutil
import signal
import ssl
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

from tests.support.broker import NoBrokerError, jars, wait_for

HERE = Path(__file__).parent
DEBIAN, PYTHON, KAFKA = (f"localhost/berth-stand-in-{name}" for name in ("debian", "python", "kafka"))
# What `--runtime` and `--ulimit` say, for containers that are started through the socket.
SETTINGS = """
[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
[engine]
runtime = "runc"
"""


def podman(*arguments, check=True, **options):
    return subprocess.run(["podman", "--log-level=error", *arguments], check=check, **options)


def build_debian(folder):
    subprocess.run(["debootstrap", "--variant=minbase", "bookworm", folder / "debian"], check=True)
    leftovers = ["--exclude=*.deb", "--exclude=./var/lib/apt/lists/*_*"]
    subprocess.run(["tar", "-cf", "debian.tar", "-C", "debian", *leftovers, "."], cwd=folder, check=True)
    podman("import", folder / "debian.tar", DEBIAN)


def build_images(folder):
    if podman("image", "exists", DEBIAN, check=False).returncode:
        build_debian(folder)
    context = shutil.copytree(HERE, folder / "context")
    shutil.copytree(jars(), context / "libs")
    shutil.copyfile(ssl.get_default_verify_paths().cafile, context / "trusted.pem")
    for target, image in {"python": PYTHON, "kafka": KAFKA}.items():
        options = [f"--build-arg=DEBIAN={DEBIAN}", f"--target={target}", f"--tag={image}"]
        podman("build", "--quiet", "--pull-never", *options, context)


@contextmanager
def docker_socket(path):
    """Its errors reach the client too. A session of its own lets the checks clean up after a Ctrl-C."""
    command = ["podman", "system", "service", "--time=0", f"unix://{path}"]
    service = subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True)
    try:
        wait_for(path.exists, "podman's socket")
        yield f"unix://{path}"
    finally:
        service.terminate()
        service.wait()


@contextmanager
def health_checks():
    """podman leaves it to systemd's timers to run them, and the machine may have no systemd."""
    done = threading.Event()

    def run_them():
        while not done.wait(2):
            ours = ["--filter=label=com.docker.compose.project=berth-check", "--filter=health=starting"]
            for container in podman("ps", "--quiet", *ours, capture_output=True, text=True).stdout.split():
                podman("healthcheck", "run", container, check=False, capture_output=True)

    thread = threading.Thread(target=run_them)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def main(command):
    if os.geteuid() or not all(map(shutil.which, ["podman", "runc", "debootstrap", "docker-compose"])):
        sys.exit("This needs root, podman, runc, debootstrap and docker-compose: see docs/containers.md")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "containers.conf").write_text(SETTINGS)
        os.environ["CONTAINERS_CONF"] = str(folder / "containers.conf")
        try:
            build_images(folder)
        except NoBrokerError as error:
            sys.exit(f"This needs Kafka's jars: {error}")
        with docker_socket(folder / "podman.sock") as address, health_checks():
            settings = {
                "DOCKER_HOST": address,
                "COMPOSE": "docker-compose",
                "BASE_IMAGE": PYTHON,
                "KAFKA_IMAGE": KAFKA,
                # BuildKit and testcontainers' reaper are images too.
                "DOCKER_BUILDKIT": "0",
                "TESTCONTAINERS_RYUK_DISABLED": "true",
            }
            signal.signal(signal.SIGINT, lambda *_: None)  # The command gets it too, and ends by itself.
            return subprocess.run(command, env=os.environ | settings).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
