"""Pair every input with its output, and refuse anything that would destroy a file, before any work starts."""

import glob
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from streamdeid.core.paths import MARK, files_in, has_suffix
from streamdeid.errors import StreamdeidError
from streamdeid.media import PICTURE_SUFFIXES, VIDEO_SUFFIXES
from streamdeid.media.inventory import is_media, writable_name

_MEDIA_SUFFIXES = VIDEO_SUFFIXES | PICTURE_SUFFIXES
_HOST = re.compile(r"([\w.-]+:\d+|\d+(\.\d+){3})(/|$)")


@dataclass(frozen=True)
class Task:
    input: Path
    output: Path
    name: str  # the input's path within its folder
    sequence: Path | None = None  # the name that stands for all the numbered frames that it is among


@dataclass
class Plan:
    tasks: list[Task] = field(default_factory=list)
    skipped: list[Path] = field(default_factory=list)  # not media: never copied
    is_batch: bool = False
    folder: Path | None = None  # the one that takes every output, if there is one


def make_plan(inputs: Sequence[str | Path], output: str | Path | None) -> Plan:
    if "" in (*inputs, output):  # an unset shell variable must not mean the current folder
        raise StreamdeidError(f"the {'output' if output == '' else 'input'}'s name is empty")
    lacks_flag = output is None and len(inputs) == 2  # as in `run in.mp4 out.mp4`
    matches = [_matches(source) for source in inputs]
    paths = [
        path for at, source in enumerate(inputs) for path in matches[at] or [_existing(source, lacks_flag and at == 1)]
    ]
    # A pattern is a batch even when it matches one file, so that a script's output is always a folder.
    return _pair(paths, output, is_batch=len(paths) > 1 or any(matches) or any(path.is_dir() for path in paths))


def _matches(source: str | Path) -> list[Path]:
    """A shell expands a pattern, but Python's callers and Windows' prompt do not. A real name wins over a pattern."""
    if Path(source).exists() or not re.search(r"[*?[]", pattern := str(source)) or "://" in pattern:
        return []
    paths = sorted(map(Path, glob.glob(pattern, recursive=True)))  # noqa: PTH207 (Path's takes no absolute pattern)
    # ** names each folder and then the files in it again.
    return [path for path in paths if "**" not in pattern or not path.is_dir()]


def _existing(source: str | Path, may_be_output: bool) -> Path:
    if (path := Path(source)).exists():
        return path
    if "://" in str(source):
        address = str(source).rpartition("@")[2]  # without any password
        raise StreamdeidError(f"{address}: no such file or folder; a stream cannot be among files and folders")
    hint = "; if it is the output, put -o before it" if may_be_output else ""
    if re.search(r"[*?]", str(source)):
        hint = ", and nothing matches it as a pattern"
    if _HOST.match(str(source)):
        hint = "; a camera's address starts with rtsp:// or http://"
    raise StreamdeidError(f"{source}: no such file or folder{hint}")


def _pair(inputs: list[Path], output: str | Path | None, *, is_batch: bool) -> Plan:
    plan = Plan(is_batch=is_batch)
    target = None if output is None else Path(output)
    into_folder = target is not None and (plan.is_batch or target.is_dir() or str(output).endswith(("/", os.sep)))
    if target and into_folder and not target.is_dir() and (target.exists() or has_suffix(target, _MEDIA_SUFFIXES)):
        raise StreamdeidError(f"{target}: the output must be a folder here, not a file")
    plan.folder = target if into_folder else None
    names = _output_names([source for source in inputs if not source.is_dir()])
    for source in inputs:
        if source.is_dir():
            whole = source.resolve()
            folder = target / whole.name if target and len(inputs) > 1 else target
            folder = folder or whole.with_name(whole.name + MARK)
            plan.folder = folder if len(inputs) == 1 else plan.folder
            _add_folder(plan, source, folder)
        elif target:
            plan.tasks.append(Task(source, target / names[source] if into_folder else target, source.name))
        else:
            beside = source.with_name(names[source])
            plan.tasks.append(Task(source, beside.with_stem(beside.stem + MARK), source.name))
    if not plan.tasks:
        raise StreamdeidError(f"{inputs[0]}: no videos or pictures found" if inputs else "no input was given")
    return plan


def _add_folder(plan: Plan, source: Path, target: Path) -> None:
    files = {source / name: name for name in files_in(source, leave_out=plan.folder or target)}
    outputs = _output_names([path for path in files if is_media(path)])
    for path, name in files.items():
        if path in outputs:
            plan.tasks.append(Task(path, target / name.with_name(outputs[path]), name.as_posix()))
        else:
            plan.skipped.append(path)


def _output_names(inputs: list[Path]) -> dict[Path, str]:
    """a.dav gives a.mp4, or a.dav.mp4 if a neighbour would give that name too."""
    names = {path: writable_name(path) for path in inputs}
    uses = Counter((path.parent, name.casefold()) for path, name in names.items())
    return {
        path: path.name + Path(name).suffix if name != path.name and uses[path.parent, name.casefold()] > 1 else name
        for path, name in names.items()
    }
