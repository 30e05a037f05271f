"""Pair every input with its output, and refuse anything that would destroy a file, before any work starts."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from streamdeid.errors import StreamdeidError
from streamdeid.media import PICTURE_SUFFIXES, VIDEO_SUFFIXES

MARK = "_anonymised"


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


def make_plan(inputs: Sequence[str | Path], output: str | Path | None, report: Path | None, *, overwrite: bool) -> Plan:
    try:
        plan = _pair([_existing(source) for source in inputs], output)
        _check_targets(plan, report, overwrite=overwrite)
    except OSError as error:
        raise StreamdeidError(f"{error.filename}: {error.strerror}") from None
    return plan


def _existing(source: str | Path) -> Path:
    if source and (path := Path(source)).exists():
        return path
    hint = "; this release reads files and folders, not streams" if "://" in str(source) else ""
    # A stream's address may hold a password.
    raise StreamdeidError(f"{str(source).rpartition('@')[2] if hint else source}: no such file or folder{hint}")


def _pair(inputs: list[Path], output: str | Path | None) -> Plan:
    plan = Plan(is_batch=len(inputs) > 1 or any(path.is_dir() for path in inputs))
    target = None if output is None else Path(output)
    into_folder = target is not None and (plan.is_batch or target.is_dir() or str(output).endswith(("/", os.sep)))
    if target and into_folder and not target.is_dir() and (target.exists() or _is_media(target)):
        raise StreamdeidError(f"{target}: the output must be a folder here, not a file")
    for source in inputs:
        if source.is_dir():
            whole = source.resolve()
            folder = target / whole.name if target and len(inputs) > 1 else target
            _add_folder(plan, source, folder or whole.with_name(whole.name + MARK))
        elif target:
            plan.tasks.append(Task(source, target / source.name if into_folder else target, source.name))
        else:
            plan.tasks.append(Task(source, source.with_stem(source.stem + MARK), source.name))
    if not plan.tasks:
        raise StreamdeidError(f"{inputs[0]}: no videos or pictures found" if inputs else "no input was given")
    return plan


def _is_media(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES | PICTURE_SUFFIXES


def _add_folder(plan: Plan, source: Path, target: Path) -> None:
    for path in _walk(source, leave_out=target.resolve()):
        name = path.relative_to(source)
        # Hidden files include the "._clip.mp4" notes that macOS leaves beside real ones.
        if _is_media(path) and not path.name.startswith(".") and not path.is_dir():
            plan.tasks.append(Task(path, target / name, name.as_posix()))
        else:
            plan.skipped.append(path)


def _walk(folder: Path, leave_out: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if not path.is_dir() or path.is_symlink():
            yield path
        elif path.resolve() != leave_out:
            yield from _walk(path, leave_out)


def _identity(path: Path) -> tuple[int, int] | Path:
    """Equal for two names of one file, whether by links or by letter case."""
    return (status.st_dev, status.st_ino) if path.exists() and (status := path.stat()) else path.resolve()


def _check_targets(plan: Plan, report: Path | None, *, overwrite: bool) -> None:
    inputs, taken = {_identity(task.input) for task in plan.tasks}, set()
    for target in [*(task.output for task in plan.tasks), *([report] if report else [])]:
        identity = _identity(target)
        if identity in inputs:
            raise StreamdeidError(f"{target}: this is an input, and an input is never overwritten")
        if identity in taken:
            raise StreamdeidError(f"{target}: two results would be written to this one file")
        if target.exists() and not target.is_file():
            raise StreamdeidError(f"{target}: exists and is not a plain file")
        if target.exists() and not overwrite:
            raise StreamdeidError(f"{target}: already exists; use --overwrite to replace it")
        taken.add(identity)
