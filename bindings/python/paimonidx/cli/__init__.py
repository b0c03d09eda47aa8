"""The paimonidx command. `import paimonidx` does not import it."""

import logging
import sys
from collections.abc import Sequence

from .. import _errors
from .._native.events import log
from .parser import parse
from .terminal import flush, printable, tell

_EXIT_CODES: dict[type[Exception], int] = {
    _errors.InvalidInputError: 1,
    IsADirectoryError: 1,
    _errors.NotFoundError: 3,
    FileNotFoundError: 3,
    _errors.AlreadyExistsError: 4,
    _errors.UnsupportedError: 5,
    _errors.ConflictError: 6,
    _errors.CorruptError: 7,
    _errors.StorageError: 8,
    OSError: 8,
}
_BUG, _INTERRUPTED, _OUTPUT_CLOSED = 70, 130, 141

# These take the place of the cause's code, on which a script may run the command again.
_OUTCOME_CODES = {True: 9, None: 10}
_OUTCOME_ADVICE = {
    True: "\nthe change is committed; do not run the command again",
    None: "\nthe change may have been committed; check the table's history before you run the command again",
    False: "",
}


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell("warning", record.getMessage())


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs one command, and returns its exit code."""
    warnings = _Warnings(logging.WARNING)
    log.addHandler(warnings)
    try:
        try:
            args = parse(list(sys.argv[1:] if arguments is None else arguments))
            args.run(args)
        finally:
            flush()
    except SystemExit as stop:
        return int(stop.code or 0)
    except (KeyboardInterrupt, _errors.CancelledError) as interrupt:
        tell("error", "interrupted" + _OUTCOME_ADVICE[getattr(interrupt, "committed", False)])
        return _INTERRUPTED
    except BrokenPipeError:
        return _OUTPUT_CLOSED
    except Exception as error:
        committed = getattr(error, "committed", False)
        tell("error", _message(error) + _OUTCOME_ADVICE[committed])
        if committed is not False:
            return _OUTCOME_CODES[committed]
        return next((code for kind, code in _EXIT_CODES.items() if isinstance(error, kind)), _BUG)
    finally:
        log.removeHandler(warnings)
    return 0


def _message(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return printable(f"{error.filename}: {error.strerror}") if error.filename else error.strerror
    return str(error) if isinstance(error, _errors.PaimonIdxError) else f"{type(error).__name__}: {error}"
