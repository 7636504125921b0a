"""How a node logs: one JSON object a line on standard error, or plain lines if that is a terminal."""

import json
import linecache
import logging
import os
import threading
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime

from daicho.processors.worker import describe
from daicho.settings.node import NodeSettings

_FIELDS = ("request_id", "actor", "subject", "method", "route", "status", "ms")
_STANDARD_ERROR = 2
_MOST_QUEUED = 10_000
_SECONDS_BETWEEN_WRITES = 0.05  # waking the thread for each line would cost a request more than all else here
_SECONDS_AT_EXIT = 1.0


def configure_logging(settings: NodeSettings) -> None:
    """Libraries are held to warnings, since their chatter can quote requests."""
    handler = _UnblockingHandler()
    handler.setFormatter(PlainFormatter() if os.isatty(_STANDARD_ERROR) else JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("daicho").setLevel(settings.log_level.upper())


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(_entry(record), default=str)


class PlainFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = _entry(record)
        head = [str(entry.pop(name)) for name in ("time", "level", "message")]
        return " ".join([*head, *(f"{name}={value}" for name, value in entry.items() if name != "logger")])


def _entry(record: logging.LogRecord) -> dict[str, object]:
    entry: dict[str, object] = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname.lower(),
        "logger": record.name,
        "message": _message(record),
    }
    entry |= {name: value for name in _FIELDS if (value := getattr(record, name, None)) is not None}
    if record.exc_info and record.exc_info[1]:
        entry["error"] = describe(record.exc_info[1])
    return entry


def _message(record: logging.LogRecord) -> str:
    """A library's message keeps its numbers but not its other arguments, which may be a user's text."""
    if record.name.partition(".")[0] == "daicho":
        return record.getMessage()
    if not isinstance(record.msg, str):
        return describe(record.msg) if isinstance(record.msg, BaseException) else type(record.msg).__name__
    if not record.args and record.msg not in "".join(linecache.getlines(record.pathname)):
        return f"a message from {record.filename}:{record.lineno}"  # put together already, of who knows what
    if isinstance(record.args, tuple) and record.args:
        with suppress(TypeError, ValueError):
            return record.msg % tuple(each if isinstance(each, int | float) else "..." for each in record.args)
    return record.msg


class _UnblockingHandler(logging.Handler):
    """Writes on a thread of its own, a few times a second. If nobody reads the log, old lines are dropped."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: deque[str] = deque(maxlen=_MOST_QUEUED)
        self._closing = threading.Event()
        self._has_lines = threading.Event()
        self._thread = threading.Thread(target=self._write_until_closed, name="daicho-log", daemon=True)
        self._thread.start()

    def emit(self, record: logging.LogRecord) -> None:
        self._lines.append(self.format(record))
        if not self._has_lines.is_set():
            self._has_lines.set()

    def close(self) -> None:
        self._closing.set()
        self._has_lines.set()
        self._thread.join(_SECONDS_AT_EXIT)
        super().close()

    def _write_until_closed(self) -> None:
        while self._has_lines.wait() and not self._closing.wait(_SECONDS_BETWEEN_WRITES):
            self._has_lines.clear()
            self._write()
            if self._closing.is_set():
                break
        self._write()

    def _write(self) -> None:
        unwritten = "".join(f"{self._lines.popleft()}\n" for _ in range(len(self._lines))).encode(errors="replace")
        with suppress(OSError):
            while unwritten:  # not through sys.stderr, whose lock a stuck write would hold at exit
                unwritten = unwritten[os.write(_STANDARD_ERROR, unwritten) :]
