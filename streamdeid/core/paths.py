"""List a folder's files, and check where results may be written."""

from collections.abc import Collection, Iterable
from pathlib import Path

from streamdeid.errors import StreamdeidError

MARK = "_anonymised"  # added to an input's name, to name its output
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


def _identity(path: Path) -> tuple[int, int] | Path:
    """Equal for two names of one file, whether by links or by letter case."""
    return (status.st_dev, status.st_ino) if path.exists() and (status := path.stat()) else path.resolve()


def check_targets(targets: Iterable[Path], inputs: Iterable[Path], *, overwrite: bool) -> None:
    sources, taken = set(map(_identity, inputs)), set()
    for target in targets:
        identity = _identity(target)
        if identity in sources:
            raise StreamdeidError(f"{target}: this is an input, and an input is never overwritten")
        if identity in taken:
            raise StreamdeidError(f"{target}: two results would be written to this one file")
        if target.exists() and not target.is_file():
            raise StreamdeidError(f"{target}: exists and is not a plain file")
        if target.exists() and not overwrite:
            raise StreamdeidError(f"{target}: already exists; use --overwrite to replace it")
        taken.add(identity)


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StreamdeidError(f"{folder}: cannot make this folder: {error.strerror}") from None
