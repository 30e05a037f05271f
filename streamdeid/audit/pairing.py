"""Pair each original with its anonymised copy."""

from pathlib import Path

from streamdeid.audit.counterparts import counterparts, unmarked
from streamdeid.core.paths import files_in
from streamdeid.errors import StreamdeidError
from streamdeid.media.inventory import is_media

Pair = tuple[Path | None, Path | None]


def pair_files(original: Path, anonymised: Path) -> tuple[list[Pair], list[str]]:
    """The pairs, in which either side may be missing, and the anonymised folder's files that are not media."""
    for path in (original, anonymised):
        if not path.exists():
            raise StreamdeidError(f"{path}: no such file or folder")
    if original.is_dir() != anonymised.is_dir():
        raise StreamdeidError(f"{original} and {anonymised} must be two files or two folders")
    # The wrong way round, masked faces would not be found, and finding no face passes for clean.
    if original.stem != unmarked(original) == anonymised.stem:
        raise StreamdeidError(f"{original}: is named like a copy of {anonymised}; give the original first")
    if not original.is_dir():
        return [(original, anonymised)], []
    originals = [name for name in files_in(original, leave_out=anonymised) if is_media(original / name)]
    if not originals:
        raise StreamdeidError(f"{original}: no videos or pictures found")
    everything = files_in(anonymised, leave_out=original)
    outputs = {name for name in everything if is_media(anonymised / name)}
    found = counterparts(originals, outputs)
    if outputs and not any(found.values()) and all(name.stem.isdigit() for name in outputs):
        advice = "audit a release with --neutral-names as it is made, with `streamdeid run --audit`"
        raise StreamdeidError(f"{anonymised}: no file has the name of an original; {advice}")
    pairs: list[Pair] = [(original / name, output and anonymised / output) for name, output in found.items()]
    pairs += [(None, anonymised / name) for name in sorted(outputs.difference(found.values()))]
    return pairs, [str(anonymised / name) for name in everything if name not in outputs]
