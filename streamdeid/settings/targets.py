"""Settings for what is hidden besides faces."""

import difflib
from typing import Annotated, Any

from pydantic import BeforeValidator

from streamdeid.core.choices import TARGETS
from streamdeid.errors import StreamdeidError
from streamdeid.settings.fields import PathText, Table
from streamdeid.settings.flags import Flag, Group
from streamdeid.settings.zones import Zone

_ALWAYS_HIDDEN, _NOTHING_MORE = "faces", "none"
_IRREGULAR_PLURALS = {"person": "people", "persons": "people"}


def _kinds(value: Any) -> tuple[str, ...]:
    texts = value if isinstance(value, list | tuple | set | frozenset) else [value]
    if not all(isinstance(text, str) and text.replace(",", " ").strip() for text in texts):
        raise ValueError(f"should name {_choices()}")  # an unset shell variable must not mean "hide nothing"
    words = {word for text in texts for word in text.lower().replace(",", " ").split()}
    kinds = {_kind(word) for word in sorted(words - {_NOTHING_MORE})} - {_ALWAYS_HIDDEN}
    if kinds and _NOTHING_MORE in words:
        raise StreamdeidError(f"hide has both {_NOTHING_MORE} and {', '.join(sorted(kinds))}; give one or the other")
    return tuple(sorted(kinds))


def _kind(word: str) -> str:
    known = TARGETS.names
    for kind in (word, _IRREGULAR_PLURALS.get(word, f"{word}s")):
        if kind in known:
            return kind
    close = difflib.get_close_matches(word, [*known, _NOTHING_MORE], n=1)
    advice = f"; did you mean {close[0]!r}?" if close else ""
    raise StreamdeidError(f"hide should name {_choices()}, not {word!r}{advice}")


def _choices() -> str:
    return f"{_NOTHING_MORE}, or any of: {', '.join(TARGETS.names)}"


class TargetSettings(Table):
    hide: Annotated[
        tuple[str, ...],
        BeforeValidator(_kinds),
        Flag(
            Group.BEYOND_FACES,
            "KIND,...",
            f"what to hide ({_choices()}); faces are always hidden, and repeats add up",
            also_in=("audit",),
            help_in={"audit": "what had to be hidden besides faces, as in the run"},
            argparse={"action": "append"},
        ),
    ] = ()
    people_detector: Annotated[
        PathText,
        Flag(Group.BEYOND_FACES, "NAME", "auto, embedded, yolox or FILE.onnx (default: {default})", also_in=("audit",)),
    ] = "auto"
    permissive_only: Annotated[bool, Flag(Group.MODELS, None, "load no model whose terms bar commercial use")] = False
    quick_people_search: bool = False  # search a large picture at half size
    text_exempt_zones: tuple[Zone, ...] = ()  # where text is left, such as the camera's clock
