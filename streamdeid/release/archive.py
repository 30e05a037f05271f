"""An output folder that is filled over any number of runs.

Workers write only into the private folder. The coordinator notes each result in the journal and then moves it into
place, so the output never holds a file that is unfinished, unchecked or unaccounted for.
"""

import hashlib
import itertools
import logging
import os
import random
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from streamdeid.core.paths import JOURNAL_NAME, check_targets, make_folder
from streamdeid.core.wording import count
from streamdeid.corrections.track_file import edits_in
from streamdeid.downloads.hub import sha256_of
from streamdeid.errors import StreamdeidError
from streamdeid.files.loose import move
from streamdeid.files.orders import Order, Outcome
from streamdeid.files.record import FOLDER_PAGE
from streamdeid.files.stamps import stamp_of
from streamdeid.media import whole_file
from streamdeid.media.writing import claimed
from streamdeid.release.journal import Entry, Journal
from streamdeid.release.manifest import MANIFEST_NAMES, write_key, write_manifest
from streamdeid.release.recipe import EARLIER_DEFAULTS, changed_settings, make_recipe
from streamdeid.release.upgrades import before_an_upgrade
from streamdeid.settings import Settings
from streamdeid.signals.sheet import SIGNALS_VERSION, write_signals

KEY_NAME, HELD_NAME, _STAGING_NAME = "names.csv", "held", ".streamdeid-unfinished"
_SIGNALS_NAME = f"signals-{SIGNALS_VERSION}"
log = logging.getLogger(__name__)


def private_folder(folder: Path, settings: Settings) -> Path:
    return Path(settings.private or f"{folder.resolve()}.private")


def as_begun(folder: Path, settings: Settings) -> Settings:
    """A folder that was begun under an earlier default carries on with it, or all of its files would be redone."""
    if settings.overwrite:
        return settings
    journal = Journal(private_folder(folder, settings) / JOURNAL_NAME, neutral_names=settings.neutral_names)
    used = [journal.recipes[recipe]["settings"] for recipe in {entry.recipe for entry in journal.entries.values()}]
    carried = {
        name: value
        for name, value in EARLIER_DEFAULTS.items()
        if name not in settings.model_fields_set and used and all(values.get(name) == value for values in used)
    }
    return settings.model_copy(update=carried)


@contextmanager
def open_archive(folder: Path, settings: Settings, models: dict[str, str]) -> Iterator["Archive"]:
    private = private_folder(folder, settings)
    try:
        private.mkdir(0o700, parents=True, exist_ok=True)
        (lock := FileLock(private / "lock", timeout=0)).acquire()
    except Timeout:
        raise StreamdeidError(f"{folder}: another run is writing to this folder; wait for it, or stop it") from None
    except OSError as error:
        raise StreamdeidError(f"{private}: {error.strerror}; give another folder with --private") from None
    try:
        shutil.rmtree(private / _STAGING_NAME, ignore_errors=True)
        archive = Archive(folder, private, settings, models)
        make_folder(folder)
        with claimed(folder / MANIFEST_NAMES[0], overwrite=True):  # against a run with another private folder
            yield archive
    finally:
        shutil.rmtree(private / _STAGING_NAME, ignore_errors=True)
        lock.release()


class Archive:
    def __init__(self, folder: Path, private: Path, settings: Settings, models: dict[str, str]) -> None:
        self._folder, self._private, self._settings = folder, private, settings
        self._is_new = not (private / JOURNAL_NAME).exists()
        self._journal = Journal(private / JOURNAL_NAME, neutral_names=settings.neutral_names)
        self._check_private_is_own()
        self._journal.folder = _way_between(private, folder)
        if self._journal.neutral_names != settings.neutral_names:
            made = "with" if self._journal.neutral_names else "without"
            raise StreamdeidError(f"{folder}: was made {made} --neutral-names; do the same, or choose another folder")
        self._recipe, recipe = make_recipe(settings, models)
        self._journal.recipes.setdefault(self._recipe, recipe)
        self._before_upgrade = before_an_upgrade(self._journal.recipes, settings, models)
        self._planned: dict[Path, tuple[str, str | None]] = {}  # by output: the name, and the corrections' digest

    def _check_private_is_own(self) -> None:
        """Another output's journal, key, record and held files have the same names as this one's."""
        journal, folder = self._journal, self._folder.resolve()
        noted = None if journal.folder is None else (self._private.resolve() / journal.folder).resolve()
        if noted == folder or not (noted or journal.entries):
            return
        # Folders get renamed and copied. One sign of that can be chance.
        has_gone = not (noted and noted.exists())
        is_named_after = self._private.resolve() == private_folder(folder, Settings()).resolve()
        has_results = (not noted and (folder / MANIFEST_NAMES[0]).exists()) or any(
            entry.is_published and self._is_whole(entry) for entry in journal.entries.values()
        )
        if has_gone + is_named_after + has_results < 2:
            raise StreamdeidError(
                f"{self._private}: is the private folder of {noted or 'another output'}; give --private a new folder"
            )

    def sort_out(self, orders: Sequence[Order]) -> tuple[list[Order], list[dict[str, Any]]]:
        """The orders that remain, and the report's entries for those that earlier runs have fulfilled."""
        remaining, finished, unclaimed = [], [], [self._folder / name for name in MANIFEST_NAMES if self._is_new]
        named = self._named(orders)
        if self._is_new:  # then nothing in the private folder is this job's either
            held = (Path(HELD_NAME, order.task.output.relative_to(self._folder)) for _, order in named)
            unclaimed += [self._private / name for name in (Path(KEY_NAME), Path(FOLDER_PAGE), *held)]
        for name, order in named:
            self._planned[order.task.output] = name, edits_in(order.tracks) if order.tracks else None
        done = {name for name, order in named if self._is_done(name, order)}
        # A sequence is made again whole, or its strangers would change halfway.
        unfinished = {order.task.sequence for name, order in named if order.task.sequence and name not in done}
        for name, order in named:
            entry = self._journal.entries.get(name)
            if entry and name in done and order.task.sequence not in unfinished:
                entry.input, entry.is_outdated = str(order.task.input.resolve()), False
                output = str(order.task.output) if entry.is_published else None
                finished.append(entry.file | {"input": str(order.task.input), "output": output, "resumed": True})
                continue
            remaining.append(replace(order, staging=(self._private / _STAGING_NAME).absolute()))
            if not (entry and entry.is_published):
                unclaimed.append(order.task.output)
        check_targets(unclaimed, (), overwrite=self._settings.overwrite)
        self._warn_of_other_settings(remaining)
        if older := sum(self._journal.entries[name].recipe in self._before_upgrade for name in done):
            kept = count(older, "file")
            log.warning("%s: keeping %s made with an earlier release's weights; --overwrite redoes", self._folder, kept)
        self._journal.rewrite()
        for name in MANIFEST_NAMES if remaining else ():  # it is there only while it is true
            (self._folder / name).unlink(missing_ok=True)
        return remaining, finished

    def _warn_of_other_settings(self, remaining: Sequence[Order]) -> None:
        """A forgotten flag would otherwise quietly replace an audited release."""
        entries = (self._journal.entries.get(self._planned[order.task.output][0]) for order in remaining)
        earlier = [entry.recipe for entry in entries if entry and entry.is_published and entry.recipe != self._recipe]
        earlier = [recipe for recipe in earlier if recipe not in self._before_upgrade]
        if earlier and not self._settings.overwrite:
            recipes = self._journal.recipes
            keys = {key for recipe in set(earlier) for key in changed_settings(recipes[recipe], recipes[self._recipe])}
            what = ", ".join(sorted(keys)) or "a model, a photo or the seed"
            log.warning("%s: redoing %s, since this changed: %s", self._folder, count(len(earlier), "file"), what)

    def _named(self, orders: Sequence[Order]) -> list[tuple[str, Order]]:
        named = [(order.task.output.relative_to(self._folder).as_posix(), order) for order in orders]
        if not self._settings.neutral_names:
            return named
        given = {name: entry.output for name, entry in self._journal.entries.items()}
        outputs = given | _new_numbers([name for name, _ in named if name not in given], given.values())
        named.sort(key=lambda pair: outputs[pair[0]])
        return [(name, replace(o, task=replace(o.task, output=self._folder / outputs[name]))) for name, o in named]

    def _is_done(self, name: str, order: Order) -> bool:
        entry, (_, corrections) = self._journal.entries.get(name), self._planned[order.task.output]
        return entry is not None and not self._settings.overwrite and self._is_current(entry, order, corrections)

    def _is_current(self, entry: Entry, order: Order, corrections: str | None) -> bool:
        source = order.task.input
        if not entry.proof:
            return False
        if entry.corrections and not corrections and (result := self._place_of(entry)).exists():
            raise StreamdeidError(
                f"{source}: was made with corrections; give --tracks, or delete {result} to drop them"
            )
        if not _is_unchanged(source, entry.proof["input_stamp"], entry.proof["input_sha256"]):
            if entry.input != str(source.resolve()) and entry.is_published and order.task.output.exists():
                raise StreamdeidError(
                    f"{order.task.output}: was made from {entry.input}; use --overwrite to replace it"
                )
            return False
        lacks_tracks = order.save_tracks and not order.save_tracks.exists()
        is_same = entry.recipe in {self._recipe, *self._before_upgrade} and entry.corrections == corrections
        lacks_signals = self._settings.save_signals and not self._signals_of(entry).exists()
        return is_same and not (lacks_tracks or lacks_signals) and self._is_whole(entry)

    def _signals_of(self, entry: Entry) -> Path:
        """They are kept for the runs that resume, and named after the result that they belong to."""
        name = f"{entry.output}\0{entry.recipe}\0{entry.corrections}\0{entry.proof['input_sha256']}"
        return self._private / _SIGNALS_NAME / f"{hashlib.sha256(os.fsencode(name)).hexdigest()}.npy"

    def _place_of(self, entry: Entry) -> Path:
        return (self._folder if entry.is_published else self._private / HELD_NAME) / entry.output

    def _is_whole(self, entry: Entry) -> bool:
        return _is_unchanged(self._place_of(entry), entry.proof["stamp"], entry.proof["sha256"])

    def take(self, outcome: Outcome) -> dict[str, Any]:
        """Publish, hold back or only note a result. Gives its entry in the report."""
        task, file = outcome.order.task, outcome.file
        (name, corrections), output = self._planned[task.output], task.output.relative_to(self._folder)
        entry = Entry(
            name, output.as_posix(), str(task.input.resolve()), self._recipe, file, outcome.proof, corrections
        )
        held, earlier = self._private / HELD_NAME / output, self._journal.entries.get(name)
        if not outcome.staged and earlier and earlier.is_published and self._is_whole(earlier):
            self._journal.add(replace(earlier, is_outdated=True))
            return file | {"error": f"{file['error']} (the earlier {task.output} is still there, and outdated)"}
        if not entry.is_published and task.output.exists():
            move(task.output, held)
            fate = "deleted, and the new one is held in" if outcome.staged else "withdrawn to"
            log.warning("%s: the earlier file was %s %s", task.output, fate, held.parent)
        self._journal.add(entry)
        try:
            if outcome.signals is not None:
                make_folder(self._private / _SIGNALS_NAME)
                with whole_file(self._signals_of(entry)) as unfinished, unfinished.open("wb") as stored:
                    np.save(stored, outcome.signals)
            if outcome.staged:
                move(outcome.staged, task.output if entry.is_published else held)
        except StreamdeidError as error:
            return self.take(Outcome.failure(outcome.order, str(error)))
        if entry.is_published:
            held.unlink(missing_ok=True)
        return file

    def finish(self) -> dict[str, str]:
        """Write the manifest, and say where things are."""
        names = {name for name, _ in self._planned.values()}
        everything = sorted(self._journal.entries.values(), key=lambda entry: entry.output)
        entries = [
            entry for entry in everything if entry.name in names or (entry.is_published and self._is_whole(entry))
        ]
        places = {"manifest": str(self._folder / MANIFEST_NAMES[0]), "private": str(self._private)}
        if self._settings.neutral_names:
            write_key(self._private / KEY_NAME, everything)
            places["key"] = str(self._private / KEY_NAME)
        write_manifest(self._folder, entries, self._journal.recipes)
        expected = {*self._planned, *(self._folder / name for name in MANIFEST_NAMES)}
        if self._settings.save_signals:
            self._write_signals(path := Path(self._settings.save_signals), entries)
            expected.add(path)
        self._tidy_and_warn_of_strays({path.resolve() for path in expected})
        return places

    def _write_signals(self, path: Path, entries: Sequence[Entry]) -> None:
        stored = {entry.output: self._signals_of(entry) for entry in entries if entry.is_published}
        for name in [name for name, rows in stored.items() if not rows.exists()]:
            log.warning("%s: has no signals for %s, which was made without --save-signals", path, name)
            del stored[name]
        write_signals(path, ((name, np.load(rows)) for name, rows in stored.items()))

    def _tidy_and_warn_of_strays(self, expected: set[Path]) -> None:
        others = []
        for path in self._folder.rglob("*"):
            if path.match(".streamdeid-*.partial"):  # left by a kill during a move
                path.unlink(missing_ok=True)
            elif path.resolve() not in expected and not path.is_dir() and not path.match(".streamdeid-*.lock"):
                others.append(path)
        if others:
            more = f" and {len(others) - 1:,} more files are" if len(others) > 1 else " is"
            log.warning(
                "%s%s in the output folder, but not from these inputs: check before publishing", others[0], more
            )


def _way_between(start: Path, end: Path) -> str:
    """Relative where it can be, so that the two can move together."""
    try:
        return os.path.relpath(end.resolve(), start.resolve())
    except ValueError:  # two of Windows' drives
        return str(end.resolve())


def _new_numbers(names: list[str], taken: Iterable[str]) -> dict[str, str]:
    """A neutral name for each, in random order, since the order of the names would tell much of them."""
    used = {output.partition(".")[0] for output in taken}
    free = (number for number in map("{:06}".format, itertools.count(1)) if number not in used)
    return {name: next(free) + Path(name).suffix.lower() for name in random.SystemRandom().sample(names, len(names))}


def _is_unchanged(path: Path, stamp: list[int], sha256: str) -> bool:
    """A file that was only copied or touched is read once, and `stamp` is brought up to date."""
    with suppress(OSError, StreamdeidError):
        now = stamp_of(path)[: len(stamp)]
        if now == stamp or (now[0] == stamp[0] and sha256_of(path) == sha256):
            stamp[:] = now
            return True
    return False
