"""Text for a person: names and labels are the user's data, and must not act on the terminal."""

import sys


def printable(text: str) -> str:
    """One line, with control characters written as escapes."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)


def warn(message: str) -> None:
    print(f"warning: {printable(message)}", file=sys.stderr)


def notice(message: str) -> None:
    print(f"notice: {printable(message)}", file=sys.stderr)
