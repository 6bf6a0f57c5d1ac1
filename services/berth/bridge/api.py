"""Calls to the API server. Bodies stay bytes: the client library's own models are slow to build."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

from aiohttp import ClientError, ClientResponse, ClientTimeout
from kubernetes_asyncio.client import ApiClient, Configuration
from kubernetes_asyncio.config import ConfigException, load_incluster_config, load_kube_config

from berth import __version__
from berth.bridge.errors import NO_ANSWER, UNAUTHORIZED, ApiError, error_in
from berth.bridge.kubeconfig import Kubeconfig
from berth.model.errors import BadInputError, UnreachableError
from berth.model.kinds import KINDS

CONNECT_SECONDS = 10
# Longer than an admission webhook may take.
ANSWER_SECONDS = 35

Query = Mapping[str, str | int]

# What it logs, it also raises.
logging.getLogger("kubernetes_asyncio").setLevel(logging.CRITICAL + 1)


def plural_of(kind: str) -> str:
    name = kind.lower()
    return f"{name[:-1]}ies" if name.endswith("y") else f"{name}es" if name.endswith("s") else f"{name}s"


def path_of(kind: str, key: str = "") -> str:
    """Of one object, or without a key of all of that kind."""
    group = KINDS[kind].group
    namespace, _, name = key.rpartition("/")
    scope = f"/namespaces/{namespace}" if namespace else ""
    return f"{f'/apis/{group}' if group else '/api'}/v1{scope}/{plural_of(kind)}/{name}".removesuffix("/")


@asynccontextmanager
async def connected(kubeconfig: Kubeconfig) -> AsyncIterator["Api"]:
    """Only this first contact fails a command. A server that goes away later is waited for."""
    api = Api(kubeconfig, await _client_for(kubeconfig))
    try:
        try:
            await api.call("GET", "/version")
        except ApiError as error:
            if error.code == UNAUTHORIZED:
                raise BadInputError(f"{kubeconfig}: the API server does not accept its credentials") from None
            if error.code == NO_ANSWER or error.code >= 500:
                raise UnreachableError(str(error)) from None
        yield api
    finally:
        await api.close()


class Api:
    """Whatever goes wrong in a call is an `ApiError`."""

    def __init__(self, kubeconfig: Kubeconfig, client: ApiClient) -> None:
        self._kubeconfig = kubeconfig
        # The last is current. Watches may still be open on the one before.
        self._clients = [client]
        self._renewing = asyncio.Lock()

    async def call(self, method: str, path: str, body: object = None, query: Query | None = None) -> bytes:
        async with self.answering(method, path, body, query) as answer:
            return await answer.read()

    @asynccontextmanager
    async def answering(
        self,
        method: str,
        path: str,
        body: object = None,
        query: Query | None = None,
        silence_seconds: float = ANSWER_SECONDS,
    ) -> AsyncIterator[ClientResponse]:
        limits = ClientTimeout(connect=CONNECT_SECONDS, sock_read=silence_seconds)
        client = self._clients[-1]
        try:
            answer = await _ask(client, method, path, body, query, limits)
            if answer.status == UNAUTHORIZED:
                answer.close()
                answer = await _ask(await self._successor_of(client), method, path, body, query, limits)
            async with answer:
                if answer.status >= 300:
                    raise error_in(await answer.read(), answer.status, answer.headers.get("Retry-After", ""))
                yield answer
        except (ClientError, TimeoutError) as error:
            host = str(client.configuration.host).rpartition("@")[2]
            cause = str(error) or "no answer in time"
            raise ApiError(NO_ANSWER, f"cannot reach the API server at {host}: {cause}") from error

    async def close(self) -> None:
        for client in self._clients:
            await client.close()

    async def _successor_of(self, refused: ApiClient) -> ApiClient:
        """Tokens and certificates expire. Of many calls that find that out together, one renews them."""
        async with self._renewing:
            if self._clients[-1] is refused:
                try:
                    self._clients.append(await _client_for(self._kubeconfig))
                except BadInputError as error:
                    raise ApiError(UNAUTHORIZED, str(error)) from None
                if len(self._clients) > 2:
                    await self._clients.pop(0).close()
        return self._clients[-1]


async def _ask(
    client: Any, method: str, path: str, body: object, query: Query | None, limits: ClientTimeout
) -> ClientResponse:
    media = "application/strategic-merge-patch+json" if method == "PATCH" else "application/json"
    answer: ClientResponse = await client.call_api(
        path,
        method,
        query_params=list((query or {}).items()),
        header_params={"Accept": "application/json", "Content-Type": media},
        body=body,
        auth_settings=["BearerToken"],
        _preload_content=False,
        _return_http_data_only=True,
        _request_timeout=limits,
    )
    return answer


async def _client_for(kubeconfig: Kubeconfig) -> ApiClient:
    settings = Configuration()
    settings.host = ""  # Its default would send the credentials to localhost.
    try:
        if kubeconfig.files:
            await load_kube_config(os.pathsep.join(kubeconfig.files), kubeconfig.context, settings)
        else:
            load_incluster_config(settings)
        if not settings.host:
            raise ValueError("its cluster names no server")
        client = ApiClient(settings)
    except (ConfigException, ClientError, OSError, ValueError, TypeError) as error:
        # For a missing key, the library goes on to quote the whole entry, with its secrets.
        reason = str(error).partition(" in ")[0] if "Expected key" in str(error) else str(error)
        raise BadInputError(f"{kubeconfig}: {reason}") from None
    client.user_agent = f"berth/{__version__}"
    return client
