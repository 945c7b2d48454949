"""Every log line names the request that caused it, and none quotes a visitor.

Libraries put paths, headers and cells into their messages, and so do exceptions. The rules here apply to each record as
it is made, so they hold for every logger and handler in the process, gunicorn's too.
"""

import logging
import logging.config
import os
import traceback
from contextvars import ContextVar
from typing import Any

from django.db import InterfaceError, OperationalError

_NO_REQUEST = "-"
request_id: ContextVar[str] = ContextVar("request_id", default=_NO_REQUEST)

_OUR_LOGGERS = ("groundedbert", "inference")
# These loggers can quote a request before it has an id or after it has ended, so their messages are always left out.
_REQUEST_LOGGERS = ("django.request", "django.security", "axes", "asyncio")
_OMITTED = "[omitted, as it may quote a visitor]"


def configure(settings: dict[str, Any]) -> None:
    """Django's `LOGGING_CONFIG`."""
    logging.config.dictConfig(settings)
    logging.setLogRecordFactory(_Record)


def begin_visitors_work(name: str) -> None:
    """From here on, this thread's lines are treated as a request's, with `name` as their id."""
    request_id.set(name)
    logging.captureWarnings(True)


class _Record(logging.LogRecord):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.request_id, logger = request_id.get(), self.name or ""
        error = self.exc_info[1] if self.exc_info else None
        is_connection_error = logger.startswith("gunicorn") and error is not None
        if self.request_id == _NO_REQUEST and not logger.startswith(_REQUEST_LOGGERS) and not is_connection_error:
            return
        if not logger.startswith(_OUR_LOGGERS):
            self.msg, self.args = f"A report from {logger} {_OMITTED}", None
        if error is not None:
            self.exc_info, self.exc_text = None, _traceback(error)


def has_traceback(record: logging.LogRecord) -> bool:
    return bool(record.exc_text)


def _traceback(error: BaseException) -> str:
    """The traceback as Python prints it, but with only those messages that cannot hold a visitor's text."""
    chain = [error]
    while (cause := chain[0].__cause__ or chain[0].__context__) and cause not in chain:
        chain.insert(0, cause)
    return "\n\nThat led to:\n\n".join(
        f"Traceback (most recent call last):\n{''.join(traceback.format_tb(each.__traceback__))}"
        f"{type(each).__qualname__}: {_safe_message(each)}"
        for each in chain
    )


def _safe_message(error: BaseException) -> str:
    if isinstance(error, OSError) and isinstance(error.errno, int):
        return os.strerror(error.errno)  # The full message would have the file's name.
    return str(error) if isinstance(error, OperationalError | InterfaceError) else _OMITTED
