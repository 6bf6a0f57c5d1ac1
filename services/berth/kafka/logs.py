"""One JSON object a line, on standard error."""

import os
import sys

import structlog

from berth.model.errors import BadInputError

LEVELS = ("debug", "info", "warning", "error")


def log_to_stderr() -> None:
    level = (os.environ.get("BERTH_LOG_LEVEL") or "info").lower()
    if level not in LEVELS:
        raise BadInputError(f"BERTH_LOG_LEVEL must be one of {', '.join(LEVELS)}")
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("iso"),
            # Plain tracebacks: structlog's other kinds print local variables, which may hold secrets.
            structlog.processors.format_exc_info,
            structlog.processors.JSONRenderer(),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda: structlog.WriteLogger(sys.stderr),
    )
