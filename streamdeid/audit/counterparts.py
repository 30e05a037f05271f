"""Find the file that a tool made of each original."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from streamdeid.core.paths import MARK


def unmarked(path: Path) -> str:
    return path.stem.removesuffix(MARK).removesuffix("_anonymized")


def counterparts(originals: Iterable[Path], outputs: Iterable[Path]) -> dict[Path, Path | None]:
    """The same name if it is there. Else the only one that differs in its extension, or by a tool's usual mark."""
    originals, outputs = list(originals), set(outputs)
    by_stem = defaultdict(list)
    for name in outputs.difference(originals):
        by_stem[name.parent, unmarked(name)].append(name)
    pairs: dict[Path, Path | None] = {}
    for name in originals:
        renamed = by_stem[name.parent, name.name] or by_stem[name.parent, name.stem]
        pairs[name] = name if name in outputs else renamed[0] if len(renamed) == 1 else None
    return pairs
