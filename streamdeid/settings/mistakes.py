"""Say what is wrong with a setting or a config file, in the user's terms."""

import difflib
import re
import tomllib
import unicodedata

from pydantic import ValidationError

from streamdeid.settings.fields import Table
from streamdeid.settings.zones import MissingKeyError, Zone

_TOML_SLIPS = {
    r"\d ?%": 'a share needs quotes, as in "50%"',
    r"[=\[,]\s*\d+:\d|=\s*[\d.]+ ?(s|m|min|h|d)(\b|\d)": 'a time needs quotes, as in "12:30" or "10m"',
    r"\(\s*\d": "a point takes square brackets, as in [0, 90]",
    r"\b(True|False)\b": "write true and false in small letters",
    r"=[\s\[]*(?!true\b|false\b)[A-Za-z/~]": 'text needs quotes, as in "blur"',
}


def typing_advice(text: str, error: tomllib.TOMLDecodeError) -> str:
    """These mistakes look right, so the line and column alone do not help."""
    number = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(number[1]) - 1 if number else -1]
    found = re.search("[\u00a0\u2000-\u200b\u202f\u3000\u2018\u2019\u201c-\u201e]", line)
    if found:
        return f"; that line has a {unicodedata.name(found[0]).lower()}, so type it again"
    unquoted = re.sub(r"""\"[^"]*"|'[^']*'|#.*""", "", line)
    return next((f"; {advice}" for pattern, advice in _TOML_SLIPS.items() if re.search(pattern, unquoted)), "")


def explain(error: ValidationError, settings: type[Table], weights: type[Table]) -> str:
    # A misspelt key also makes the right one missing, so it goes first.
    problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    place = problem["loc"]
    name = ".".join(str(part + 1 if isinstance(part, int) else part) for part in place)
    reason = problem["msg"].removeprefix("Value error, ").removeprefix("Input ").partition(", unable to")[0]
    if problem["type"] == "extra_forbidden":
        if len(place) > 1 and place[-1] in settings.model_fields:
            return f"{place[-1]!r} stands under [{place[0]}]; move it above the first table"
        if name.lower() in ("camera", "cameras"):
            return "write each camera under [[cameras]], and give the file as the input, not as --config"
        table = settings if len(place) == 1 else weights if place[0] == "weights" else Zone
        close = difflib.get_close_matches(str(place[-1]).lower(), table.model_fields, n=1)
        return f"unknown setting {name!r}" + (f"; did you mean {close[0]!r}?" if close else "")
    if problem["type"] == "missing":
        return f"{name} is missing"
    if isinstance(cause := problem.get("ctx", {}).get("error"), MissingKeyError):
        return f"{name}.{cause} is missing"
    if problem["type"] == "model_type" and len(place) == 2:  # a zone that is no table
        return f"write each zone under its own [[{place[0]}]] heading, with its keys below"
    if problem["type"] == "tuple_type":
        return f"write each zone under its own [[{name}]] heading, with two brackets"
    if place and isinstance(problem["input"], dict) and problem["type"] == "value_error":
        return f"{name} {reason}"
    return f"{name} {reason}, not {problem['input']!r}" if place else reason
