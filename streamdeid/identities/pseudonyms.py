"""A file that remembers each person's face, and the seed of their stranger."""

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
from filelock import FileLock

from streamdeid.core.paths import make_folder
from streamdeid.errors import StreamdeidError
from streamdeid.identities.keep import sure_cosine
from streamdeid.vision.matching import match_threshold
from streamdeid.vision.recogniser import Recogniser

PSEUDONYMS_VERSION = 1
_FORMAT = "streamdeid pseudonyms"


class Pseudonyms:
    """JSON Lines that only grow, under a lock, so that all workers and all later runs agree."""

    def __init__(self, path: Path, recogniser: Recogniser, match_cosine: float) -> None:
        self._path, self._recogniser_sha256, self._match_cosine = path, recogniser.sha256, match_cosine
        self._embeddings = np.zeros((0, 0), np.float32)  # with room to grow
        self._seeds: list[int] = []
        self._read_bytes = 0
        make_folder(path.parent)
        if path.exists() and not path.is_file():
            raise StreamdeidError(f"{path}: exists and is not a plain file")
        with self._opened():
            path.chmod(0o600)

    def seed_for(self, embedding: np.ndarray) -> int:
        with self._opened() as file:
            if self._seeds:
                cosines = self._embeddings[: len(self._seeds)] @ embedding.astype(np.float32)
                if cosines.max() >= max(sure_cosine(self._match_cosine), match_threshold(cosines, self._match_cosine)):
                    return self._seeds[cosines.argmax()]
            seed = secrets.randbits(53)  # what any JSON reader holds exactly
            _append(file, {"seed": seed, "embedding": embedding.round(5).tolist()})
            return seed

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        with (
            FileLock(f"{self._path.resolve()}.lock", mode=0o600),
            open(self._path, "a+b", opener=lambda path, flags: os.open(path, flags, 0o600)) as file,
        ):
            if not file.seek(0, os.SEEK_END):
                _append(file, {"format": _FORMAT, "version": PSEUDONYMS_VERSION, "recogniser": self._recogniser_sha256})
            file.seek(self._read_bytes)
            for line in file:
                if not self._read_bytes:
                    self._check_header(line)
                elif line.strip():
                    self._add(line)
                self._read_bytes += len(line)
            yield file

    def _check_header(self, line: bytes) -> None:
        try:
            header = json.loads(line)
        except ValueError:
            header = None
        if not isinstance(header, dict) or header.get("format") != _FORMAT:
            raise StreamdeidError(f"{self._path}: not a pseudonyms file; give a new name to start one")
        if header.get("version") != PSEUDONYMS_VERSION:
            raise StreamdeidError(f"{self._path}: its version is unknown; this release reads {PSEUDONYMS_VERSION}")
        if header.get("recogniser") != self._recogniser_sha256:
            raise StreamdeidError(f"{self._path}: was made with another recogniser; give the same --recogniser")

    def _add(self, line: bytes) -> None:
        count = len(self._seeds)
        try:
            person = json.loads(line)
            seed, embedding = abs(int(person["seed"])), np.array(person["embedding"], np.float32)
            # One NaN would keep everybody from matching again.
            if not np.isfinite(embedding).all() or (count and embedding.shape != self._embeddings.shape[1:]):
                raise ValueError
            if count == len(self._embeddings):
                self._embeddings = np.resize(self._embeddings, (2 * count + 1, len(embedding)))
            self._embeddings[count] = embedding
        except (ValueError, KeyError, TypeError, OverflowError):
            raise StreamdeidError(f"{self._path}: person {count + 1}'s line is damaged; restore or delete it") from None
        self._seeds.append(seed)


def _append(file: BinaryIO, content: dict[str, object]) -> None:
    if file.seek(0, os.SEEK_END):
        file.seek(-1, os.SEEK_END)
    opening = b"" if file.read(1) in (b"", b"\n") else b"\n"  # an editor may have dropped the last line's end
    file.write(opening + json.dumps(content).encode() + b"\n")
    file.flush()
    os.fsync(file.fileno())
