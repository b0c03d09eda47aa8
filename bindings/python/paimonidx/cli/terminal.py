"""Messages for people. Text from tables, files and arguments must not be able to control their terminal."""

import os
import re
import sys

# C0 and C1 controls, the Unicode line separators, and the overrides that reorder text. Valid in Python and in RE2.
CONTROLS = "\\x00-\\x1f\\x7f-\\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069"
_UNPRINTABLE = re.compile(f"[{CONTROLS}\ud800-\udfff]")
_LONGEST_QUOTE = 60


def printable(text: str) -> str:
    """Spells control characters as escapes, line breaks included."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def quoted(text: str) -> str:
    """Shows a value or a name in a message."""
    return f'"{printable(text[:_LONGEST_QUOTE])}{"..." if len(text) > _LONGEST_QUOTE else ""}"'


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def say(text: str) -> None:
    sys.stdout.buffer.write(f"{printable_lines(text)}\n".encode())


def flush() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        # Python flushes again as it exits, and would print that failure itself.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def confirm(text: str) -> None:
    """Says what a write did. It is committed, so failing now would invite a second run."""
    try:
        say(text)
        flush()
    except OSError as error:
        tell("warning", f"cannot write to standard output ({error.strerror}), but the command succeeded: {text}")
    except KeyboardInterrupt as interrupt:
        vars(interrupt)["committed"] = True
        raise


def tell(level: str, text: str) -> None:
    """Writes an error or a note to standard error."""
    if sys.stderr is not None:
        print(f"paimonidx: {level}: {printable_lines(text)}", file=sys.stderr)
