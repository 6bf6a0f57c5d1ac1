"""The page and its JSON API. Each answer is computed in one go, so it never sees the projection move."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from datetime import datetime
from importlib.resources import files
from pathlib import PurePath
from typing import Protocol

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CollectorRegistry, Gauge

from berth.history.details import node_at, pod_at
from berth.history.hosts import VARIABLE, Hosts
from berth.history.overview import log_of, matches_at, overview_at
from berth.history.projection import Projection
from berth.kafka.health import health_routes, listening
from berth.model.codec import Time, encode

DEFAULT_PORT = 8642

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


class Source(Protocol):
    """`ready` says that the projection follows the log. It is `loaded` from the first time that it did."""

    name: str
    projection: Projection

    @property
    def loaded(self) -> bool: ...
    @property
    def ready(self) -> bool: ...
    @property
    def lag(self) -> int: ...


class _Query(msgspec.Struct, forbid_unknown_fields=True):
    seq: int | None = None
    time: Time | None = None
    name: str = ""
    q: str = ""


class _NoAnswerError(Exception):
    """Takes a status and a message."""


_ANSWERS: dict[str, Callable[[Source, int, _Query], object]] = {
    "log": lambda source, _seq, _query: log_of(source.projection, source.name),
    "cluster": lambda source, seq, _query: overview_at(source.projection, seq),
    "pod": lambda source, seq, query: pod_at(source.projection, seq, query.name),
    "node": lambda source, seq, query: node_at(source.projection, seq, query.name),
    "search": lambda source, seq, query: matches_at(source.projection, seq, query.q),
}


@asynccontextmanager
async def serving(source: Source, host: str, port: int) -> AsyncIterator[str]:
    """Gives the page's address."""
    hosts = Hosts([])

    @web.middleware
    async def refuse_foreign_hosts(request: web.Request, handler: Handler) -> web.StreamResponse:
        if hosts.include(_host_of(request)):
            return await handler(request)
        return web.Response(status=421, text=f"berth answers only to localhost and the names in {VARIABLE}\n")

    async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(HEADERS)

    application = web.Application(middlewares=[refuse_foreign_hosts])
    application.on_response_prepare.append(add_headers)
    application.add_routes([*_page_routes(), *_health_routes(source)])
    application.add_routes(_api_route(source, name) for name in _ANSWERS)
    async with listening(application, host, port) as runner:
        hosts = Hosts(address[0] for address in runner.addresses)
        yield f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}/"


def _host_of(request: web.Request) -> str:
    try:
        return request.url.host or ""
    except ValueError:
        return ""


def _page_routes() -> list[web.RouteDef]:
    def route(name: str, body: bytes) -> web.RouteDef:
        async def send(_: web.Request) -> web.Response:
            return web.Response(body=body, content_type=_MEDIA_TYPES[PurePath(name).suffix], charset="utf-8")

        return web.get("/" if name == "index.html" else f"/{name}", send)

    page = (files("berth.history") / "page").iterdir()
    return [
        route(file.name, file.read_bytes()) for file in page if PurePath(file.name).suffix in _MEDIA_TYPES
    ]


def _health_routes(source: Source) -> list[web.RouteDef]:
    own = CollectorRegistry()
    gauges: dict[tuple[str, str], Callable[[], float]] = {
        ("berth_leading", "1 if this replica does the work"): lambda: source.ready,
        ("berth_lag", "Offsets of input not read yet"): lambda: source.lag,
        ("berth_journal_seq", "The last record folded"): lambda: source.projection.timeline.head.seq,
        ("berth_journal_time_seconds", "The time of that record"): (
            lambda: source.projection.timeline.head.time.timestamp()
        ),
        ("berth_history_stories", "Stories that are kept"): lambda: len(source.projection.stories.rows),
    }
    for (name, meaning), read in gauges.items():
        gauge = Gauge(name, meaning, ("cluster", "service"), registry=own)
        gauge.labels(source.name, "history").set_function(read)
    return health_routes(lambda: [] if source.ready else [f"history of {source.name}"], own)


def _api_route(source: Source, name: str) -> web.RouteDef:
    async def answer(request: web.Request) -> web.Response:
        try:
            status, body = 200, _answer(source, name, dict(request.query))
        except _NoAnswerError as error:
            status, body = error.args[0], {"error": error.args[1]}
        return web.Response(status=status, body=encode(body), content_type="application/json")

    return web.get(f"/api/{name}", answer)


def _answer(source: Source, name: str, parameters: dict[str, str]) -> object:
    try:
        query = msgspec.convert(parameters, _Query, strict=False)
    except msgspec.ValidationError as error:
        raise _NoAnswerError(400, str(error)) from None
    if not source.loaded:
        raise _NoAnswerError(503, "History is still reading the journal, or stands by for another replica.")
    if not source.projection.timeline.head.seq:
        raise _NoAnswerError(503, "The journal has no records yet.")
    answer = _ANSWERS[name](source, _seq_of(source.projection, query.seq, query.time), query)
    if answer is None:
        raise _NoAnswerError(404, f"The log knows no {name} {query.name}.")
    return answer


def _seq_of(projection: Projection, seq: int | None, time: datetime | None) -> int:
    timeline = projection.timeline
    if seq is not None and time is not None:
        raise _NoAnswerError(400, "Give `seq` or `time`, but not both.")
    if seq is None:
        seq = timeline.seq_at(time) if time else timeline.head.seq
    if not timeline.first_seq <= seq <= timeline.head.seq:
        kept = f"records {timeline.first_seq} to {timeline.head.seq}"
        raise _NoAnswerError(404, f"That moment is not among those that are kept, which are {kept}.")
    return seq
