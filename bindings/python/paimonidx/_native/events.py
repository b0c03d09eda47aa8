"""Turns the library's events into records of the "paimonidx" logger.

The library queues its events, and the thread whose call has just returned logs them. A callback would run Python on
Go's threads, which aborts or hangs an interpreter that is exiting, and would swallow a KeyboardInterrupt.
"""

import logging
from typing import Any

log = logging.getLogger("paimonidx")


def emit(event: dict[str, Any]) -> None:
    if not log.isEnabledFor(event["level"]):
        return
    attributes = event["attributes"]
    details = ", ".join(f"{name}={value}" for name, value in attributes.items())
    text = f"{event['message']} ({details})" if details else event["message"]
    record = log.makeRecord(
        log.name, event["level"], "libpaimonidx", 0, text, (), None, extra={"attributes": attributes}
    )
    created = event["time_millis"] / 1000
    record.relativeCreated -= (record.created - created) * 1000
    record.created, record.msecs = created, event["time_millis"] % 1000
    log.handle(record)
