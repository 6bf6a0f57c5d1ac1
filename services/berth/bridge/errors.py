"""Why a call or a decision did not go through."""

from contextlib import suppress

import msgspec

from berth.model.codec import Schema

NO_ANSWER = 0
UNAUTHORIZED, FORBIDDEN, NOT_FOUND, CONFLICT, GONE, TOO_MANY_REQUESTS = 401, 403, 404, 409, 410, 429

# The API server's own ask for a few seconds. A proxy's must not hold a pod for an hour.
MAX_RETRY_AFTER_SECONDS = 30
MAX_REASON_LENGTH = 1000


class ObstacleError(Exception):
    """`passing` says that trying again may help, but not before `retry_after` seconds."""

    def __init__(self, reason: str, *, passing: bool = False, retry_after: int = 0) -> None:
        super().__init__(reason[:MAX_REASON_LENGTH])
        self.passing = passing
        self.retry_after = min(retry_after, MAX_RETRY_AFTER_SECONDS)


class _Cause(Schema, frozen=True):
    reason: str = ""


class _Details(Schema, frozen=True):
    causes: tuple[_Cause, ...] = ()
    retry_after_seconds: int = 0


class _Status(Schema, frozen=True):
    code: int = NO_ANSWER
    message: str = ""
    details: _Details = _Details()


class ApiError(ObstacleError):
    """A conflict or a missing object is passing too: the watch is about to say what became of it."""

    def __init__(self, code: int, reason: str, causes: tuple[str, ...] = (), retry_after: int = 0) -> None:
        refused = 400 <= code < 500 and code not in (UNAUTHORIZED, NOT_FOUND, CONFLICT, TOO_MANY_REQUESTS)
        passing = not refused and "DisruptionBudget" not in causes
        super().__init__(reason, passing=passing, retry_after=retry_after)
        self.code = code
        # A version that is too large is from before the cluster was restored from a backup.
        self.expired = code == GONE or "ResourceVersionTooLarge" in causes


def error_in(body: bytes, code: int = NO_ANSWER, retry_after: str = "") -> ApiError:
    """The body is a `Status`, but for a 429 from the server's flow control, or a proxy's error page."""
    status = _Status()
    with suppress(ValueError):
        status = msgspec.json.decode(body, type=_Status)
    code = code or status.code
    return ApiError(
        code,
        f"the API server answered {code}: {status.message}".removesuffix(": "),
        tuple(cause.reason for cause in status.details.causes),
        int(retry_after) if retry_after.isdecimal() else status.details.retry_after_seconds,
    )


def pause_after(error: ObstacleError, failures: int) -> float:
    return max(error.retry_after, min(0.1 * 2.0 ** min(failures, 10), 5))
