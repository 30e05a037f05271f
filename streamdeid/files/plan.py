"""Pair every input with its output, and refuse anything that would destroy a file, before any work starts."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from streamdeid.core.paths import MARK, files_in, has_suffix
from streamdeid.errors import StreamdeidError
from streamdeid.media import PICTURE_SUFFIXES, VIDEO_SUFFIXES

_MEDIA_SUFFIXES = VIDEO_SUFFIXES | PICTURE_SUFFIXES
_HOST = re.compile(r"([\w.-]+:\d+|\d+(\.\d+){3})(/|$)")


@dataclass(frozen=True)
class Task:
    input: Path
    output: Path
    name: str  # the input's path within its folder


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
    return _pair([_existing(source, lacks_flag and at == 1) for at, source in enumerate(inputs)], output)


def _existing(source: str | Path, may_be_output: bool) -> Path:
    if (path := Path(source)).exists():
        return path
    if "://" in str(source):
        address = str(source).rpartition("@")[2]  # without any password
        raise StreamdeidError(f"{address}: no such file or folder; a stream cannot be among files and folders")
    hint = "; if it is the output, put -o before it" if may_be_output else ""
    if _HOST.match(str(source)):
        hint = "; a camera's address starts with rtsp:// or http://"
    raise StreamdeidError(f"{source}: no such file or folder{hint}")


def _pair(inputs: list[Path], output: str | Path | None) -> Plan:
    plan = Plan(is_batch=len(inputs) > 1 or any(path.is_dir() for path in inputs))
    target = None if output is None else Path(output)
    into_folder = target is not None and (plan.is_batch or target.is_dir() or str(output).endswith(("/", os.sep)))
    if target and into_folder and not target.is_dir() and (target.exists() or has_suffix(target, _MEDIA_SUFFIXES)):
        raise StreamdeidError(f"{target}: the output must be a folder here, not a file")
    plan.folder = target if into_folder else None
    for source in inputs:
        if source.is_dir():
            whole = source.resolve()
            folder = target / whole.name if target and len(inputs) > 1 else target
            folder = folder or whole.with_name(whole.name + MARK)
            plan.folder = folder if len(inputs) == 1 else plan.folder
            _add_folder(plan, source, folder)
        elif target:
            plan.tasks.append(Task(source, target / source.name if into_folder else target, source.name))
        else:
            plan.tasks.append(Task(source, source.with_stem(source.stem + MARK), source.name))
    if not plan.tasks:
        raise StreamdeidError(f"{inputs[0]}: no videos or pictures found" if inputs else "no input was given")
    return plan


def _add_folder(plan: Plan, source: Path, target: Path) -> None:
    for name in files_in(source, leave_out=plan.folder or target):
        if has_suffix(name, _MEDIA_SUFFIXES) and not (source / name).is_dir():
            plan.tasks.append(Task(source / name, target / name, name.as_posix()))
        else:
            plan.skipped.append(source / name)
