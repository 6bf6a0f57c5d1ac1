"""A real broker with TLS, SASL and ACLs. Its users get only the rights that docs/operations.md lists."""

import asyncio
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

from aiokafka.conn import create_conn
from aiokafka.protocol.admin import CreateAclsRequest

from tests.support.broker import Kafka, free_ports
from tests.support.live import SERVICES

PASSWORD = "correct-horse-battery"
USERS = (*SERVICES, "history", "bridge", "produce", "export", "verify", "explain", "whatif", "trim")
OPERATIONS_PAGE = Path(__file__).parents[2] / "docs" / "operations.md"

# Kafka's own codes.
RESOURCES = {"": 2, "group ": 3, "transactional id ": 5}
OPERATIONS = {"Read": 3, "Write": 4, "Create": 5, "Delete": 6, "DescribeConfigs": 10}
LITERAL = ALLOW = 3


class Secured:
    """`address` needs no credentials. It and the user `berth` may do anything."""

    def __init__(self, address, ports, certificate, key):
        self.address = address
        self._ports, self._certificate, self._key = ports, str(certificate), str(key)

    def logging_in(self):
        credentials = {"BERTH_KAFKA_USERNAME": "berth", "BERTH_KAFKA_PASSWORD": PASSWORD}
        return self._reaching("SASL_SSL") | credentials

    def showing_a_certificate(self):
        credentials = {"BERTH_KAFKA_CERT_FILE": self._certificate, "BERTH_KAFKA_KEY_FILE": self._key}
        return self._reaching("SSL") | credentials

    def entitled(self, user, cluster, but=None):
        """The user's environment. It gets its documented rights, `but` for one operation or resource."""
        rights = [each for each in _documented_rights(user, cluster) if but not in each]
        asyncio.run(self._grant(user, rights))
        return self.logging_in() | {"BERTH_KAFKA_USERNAME": user, "BERTH_KAFKA_MECHANISM": "PLAIN"}

    def _reaching(self, protocol):
        return {
            "BERTH_BROKERS": f"127.0.0.1:{self._ports[protocol]}",
            "BERTH_KAFKA_PROTOCOL": protocol,
            "BERTH_KAFKA_CA_FILE": self._certificate,
            "BERTH_LOG_LEVEL": "debug",
        }

    async def _grant(self, user, rights):
        """aiokafka has the request, and no call that sends it."""
        host, port = self.address.split(":")
        connection = await create_conn(host, int(port))
        for operation, resource, name in rights:
            request = CreateAclsRequest(
                RESOURCES[resource], name, LITERAL, f"User:{user}", "*", OPERATIONS[operation], ALLOW
            )
            [(code, message)] = (await connection.send(request)).creation_responses
            assert not code, message
        connection.close()


def _documented_rights(user, cluster):
    table = OPERATIONS_PAGE.read_text().partition("| Who | Read | Write | Also |")[2].partition("\n\n")[0]
    rows = [row.split("|")[1:-1] for row in table.splitlines()]
    [(_, read, write, also)] = [row for row in rows if row and f"`{user}`" in row[0]]
    for clause in (f"Read on {read}", f"Write on {write}", *filter(str.strip, also.split(";"))):
        operation, resource = re.match(r" *(\w+) on (group |transactional id |)", clause).groups()
        for name in re.findall(r"`([\w.]+)`", clause):
            whole = name if resource else f"berth.CLUSTER.{name}"
            yield operation, resource, whole.replace("CLUSTER", cluster).replace("SERVICE", user)


@contextmanager
def secured_broker(folder):
    key, certificate, store = folder / "key.pem", folder / "certificate.pem", folder / "store.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=berth -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), "-keyout", key, "-out", certificate], check=True)
    store.write_text(key.read_text() + certificate.read_text())
    login = "org.apache.kafka.common.security"
    scram = f"{login}.scram.ScramLoginModule required;"
    passwords = " ".join(f'user_{user}="{PASSWORD}"' for user in ("berth", *USERS))
    plain = f"{login}.plain.PlainLoginModule required {passwords};"
    settings = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": store,
        "listener.name.ssl.ssl.client.auth": "required",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificate,
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": plain,
        "listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": scram,
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": scram,
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:berth;User:CN=berth",
    }
    users = [f"--add-scram=SCRAM-SHA-{bits}=[name=berth,password={PASSWORD}]" for bits in (256, 512)]
    ports = dict(zip(("SASL_SSL", "SSL"), free_ports(2), strict=True))
    with Kafka(secure_ports=ports, settings=settings, format_arguments=users) as kafka:
        yield Secured(kafka.address, ports, certificate, key)
