"""TLS and SASL. They are set in the environment, so every command has them and no secret is in `ps`."""

import os
import ssl
from typing import Any

from berth.model.errors import BadInputError

PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
MECHANISMS = ("SCRAM-SHA-512", "SCRAM-SHA-256", "PLAIN")

_TLS_FILES = ("BERTH_KAFKA_CA_FILE", "BERTH_KAFKA_CERT_FILE", "BERTH_KAFKA_KEY_FILE")
_CREDENTIALS = ("BERTH_KAFKA_USERNAME", "BERTH_KAFKA_PASSWORD")


def security_options() -> dict[str, Any]:
    protocol = _choice("BERTH_KAFKA_PROTOCOL", PROTOCOLS)
    options: dict[str, Any] = {"security_protocol": protocol}
    if protocol.endswith("SSL"):
        options["ssl_context"] = _tls_context()
    else:
        _refuse_unused(_TLS_FILES, protocol)
    if protocol.startswith("SASL"):
        username, password = map(os.environ.get, _CREDENTIALS)
        if not (username and password):
            raise BadInputError(f"{protocol} needs {' and '.join(_CREDENTIALS)}")
        options["sasl_mechanism"] = _choice("BERTH_KAFKA_MECHANISM", MECHANISMS)
        options |= {"sasl_plain_username": username, "sasl_plain_password": password}
    else:
        _refuse_unused(_CREDENTIALS, protocol)
    return options


def _choice(variable: str, choices: tuple[str, ...]) -> str:
    chosen = (os.environ.get(variable) or choices[0]).upper()
    if chosen not in choices:
        raise BadInputError(f"{variable} must be one of {', '.join(choices)}")
    return chosen


def _refuse_unused(variables: tuple[str, ...], protocol: str) -> None:
    """Whoever set one of these believes that the connection is protected."""
    for variable in variables:
        if os.environ.get(variable):
            raise BadInputError(
                f"{variable} is set, but BERTH_KAFKA_PROTOCOL is {protocol}, which ignores it"
            )


def _tls_context() -> ssl.SSLContext:
    authority, certificate, key = (os.environ.get(variable) or None for variable in _TLS_FILES)
    if key and not certificate:
        raise BadInputError("BERTH_KAFKA_KEY_FILE needs BERTH_KAFKA_CERT_FILE")
    try:
        context = ssl.create_default_context(cafile=authority)
        if certificate:
            context.load_cert_chain(certificate, key)
    except OSError as error:
        named = ", ".join(variable for variable in _TLS_FILES if os.environ.get(variable))
        raise BadInputError(f"cannot load {named}: {error}") from error
    return context
