"""Numbers and lists in sentences."""

from collections.abc import Iterable


def alternatives(words: Iterable[str]) -> str:
    return listing(words, "or")


def listing(words: Iterable[str], conjunction: str = "and") -> str:
    *others, last = words
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
