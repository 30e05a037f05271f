"""List the files of a folder."""

from collections.abc import Collection
from pathlib import Path

JOURNAL_NAME = "streamdeid-journal.jsonl"  # marks a release's private folder, which is never read as input


def files_in(folder: Path, leave_out: Path | None = None) -> list[Path]:
    """Relative to the folder, in order. A folder that cannot be listed raises, where `rglob` would pass it over."""
    names = []
    for path in sorted(folder.iterdir()):
        if not path.is_dir() or path.is_symlink():
            names.append(Path(path.name))
        elif (leave_out is None or path.resolve() != leave_out.resolve()) and not (path / JOURNAL_NAME).exists():
            names += [path.name / name for name in files_in(path, leave_out)]
    return names


def has_suffix(name: Path, suffixes: Collection[str]) -> bool:
    """Hidden files include the "._clip.mp4" notes that macOS leaves beside real ones."""
    return name.suffix.lower() in suffixes and not name.name.startswith(".")


def is_inside(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())
