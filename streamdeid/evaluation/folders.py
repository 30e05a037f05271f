"""List the media in a folder, and find the file that a tool made of each."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from streamdeid.job.plan import MARK


def files_in(folder: Path, leave_out: Path | None = None) -> list[Path]:
    """Relative to the folder, in order. A folder that cannot be listed raises, where `rglob` would pass it over."""
    names = []
    for path in sorted(folder.iterdir()):
        if not path.is_dir() or path.is_symlink():
            names.append(Path(path.name))
        elif leave_out is None or path.resolve() != leave_out.resolve():
            names += [path.name / name for name in files_in(path, leave_out)]
    return names


def has_suffix(name: Path, suffixes: Collection[str]) -> bool:
    """Hidden files include the "._clip.mp4" notes that macOS leaves beside real ones."""
    return name.suffix.lower() in suffixes and not name.name.startswith(".")


def counterparts(originals: Iterable[Path], outputs: Iterable[Path]) -> dict[Path, Path | None]:
    """The same name if it is there. Else the only one that differs in its extension, or by a tool's usual mark."""
    originals, outputs = list(originals), set(outputs)
    by_stem = defaultdict(list)
    for name in outputs.difference(originals):
        by_stem[name.parent, name.stem.removesuffix(MARK).removesuffix("_anonymized")].append(name)
    pairs: dict[Path, Path | None] = {}
    for name in originals:
        renamed = by_stem[name.parent, name.stem]
        pairs[name] = name if name in outputs else renamed[0] if len(renamed) == 1 else None
    return pairs
