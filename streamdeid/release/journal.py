"""A release's private record of what is done, which survives a kill at any moment."""

import json
import os
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic.dataclasses import dataclass

from streamdeid.errors import StreamdeidError
from streamdeid.media import whole_file

JOURNAL_VERSION = 1


@dataclass
class Entry:
    name: str  # the output's path within the release, were it not numbered
    output: str  # its path there
    input: str  # absolute
    recipe: str
    file: dict[str, Any]  # as in the report
    proof: dict[str, Any]  # empty if there is no result
    corrections: str | None = None  # the digest of the edited tracks
    is_outdated: bool = False  # it should have been made again, and that failed

    def __post_init__(self) -> None:
        # The first release did not write these.
        self.file = {"regions_masked": {}, "kept": [], "trimmed_seconds": None} | self.file

    @property
    def is_published(self) -> bool:
        return self.file["status"] == "done"


_ENTRY = TypeAdapter(Entry)


class Journal:
    """JSON Lines: a header, then recipes and entries. Of two entries with one name, the later holds."""

    def __init__(self, path: Path, *, neutral_names: bool) -> None:
        self._path = path
        self.neutral_names = neutral_names
        self.folder: str | None = None  # the output's, from the journal's own. The first release did not write it
        self.recipes: dict[str, dict[str, Any]] = {}
        self.entries: dict[str, Entry] = {}
        if path.exists():
            self._read()
        if not self.entries:
            self.neutral_names = neutral_names

    def _read(self) -> None:
        with self._path.open("rb") as file:
            # A kill can cut the last line short. Its file was not yet published.
            lines = (line for line in file if line.endswith(b"\n"))
            try:
                header = json.loads(next(lines))
                if header["version"] != JOURNAL_VERSION:
                    raise StreamdeidError(f"{self._path}: its version is unknown; this release reads {JOURNAL_VERSION}")
                self.neutral_names, self.folder = header["neutral_names"], header.get("folder")
                for line in map(json.loads, lines):
                    if "digest" in line:
                        self.recipes[line.pop("digest")] = line
                    else:
                        self.entries[line["name"]] = _ENTRY.validate_python(line)
            except (StopIteration, ValueError, KeyError, TypeError):
                advice = "restore it, or delete it and give --overwrite to start again"
                raise StreamdeidError(f"{self._path}: is damaged; {advice}") from None

    def rewrite(self) -> None:
        """Without what was cut short or superseded. It must come before the first `add`."""
        with whole_file(self._path) as unfinished, unfinished.open("w", encoding="ascii") as file:
            header = {"version": JOURNAL_VERSION, "neutral_names": self.neutral_names, "folder": self.folder}
            print(json.dumps(header), file=file)
            file.writelines(json.dumps({"digest": digest, **recipe}) + "\n" for digest, recipe in self.recipes.items())
            file.writelines(json.dumps(vars(entry)) + "\n" for entry in self.entries.values())

    def add(self, entry: Entry) -> None:
        with self._path.open("a", encoding="ascii") as file:
            print(json.dumps(vars(entry)), file=file, flush=True)
            os.fsync(file.fileno())
        self.entries[entry.name] = entry
