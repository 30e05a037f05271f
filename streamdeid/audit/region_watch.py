"""Measure all but the faces of one pair of files: the kinds that had to be hidden, and people in any case."""

from collections.abc import Sequence

import numpy as np

from streamdeid.audit.change import Change
from streamdeid.audit.detail import UNTOUCHED_DETAIL
from streamdeid.audit.frames import FramePair
from streamdeid.audit.gallery import Gallery
from streamdeid.audit.on_purpose import excused
from streamdeid.audit.track import MeasuredTrack, Note, PersonTrack
from streamdeid.core.choices import TARGETS
from streamdeid.core.regions import FACES, Region
from streamdeid.pipeline.find import followed_kinds, hidden_kinds
from streamdeid.pipeline.persons import Persons
from streamdeid.settings import Settings
from streamdeid.vision.finder import Picture, Search
from streamdeid.vision.mattes import without
from streamdeid.vision.people.anatomy import inside_of
from streamdeid.vision.people.detector import HEAD_BOX, HEADS, PEOPLE, SCORE
from streamdeid.vision.people.search import PeopleSearch
from streamdeid.vision.shake import Shifts
from streamdeid.vision.sightings import Grade, Sighting
from streamdeid.vision.toolbox import Toolbox

_SURE_FRAMES, _SURE_SHARE = 3, 0.3  # of a track, before it is taken for a person and not for clutter
_HEAD_SHARE = 0.85  # of the sure score. Below it, hands and prints on shirts pass for heads
_HIDDEN_SHARE = 0.2  # fewer frames than this may be those in which it passed someone else's mask


def watched_kinds(settings: Settings) -> list[str]:
    with_heads = settings.model_copy(update={"hide": (*settings.hide, HEADS)})
    return [kind for kind in followed_kinds(with_heads) if kind != FACES]


class RegionWatch:
    """It has the run's finders but no look-ahead, and takes no inferred box: it asks for no more than a run covers."""

    def __init__(self, tools: Toolbox, gallery: Gallery, *, is_still: bool) -> None:
        self._gallery, self._is_still, self._shifts = gallery, is_still, Shifts()
        search = Search(tools, tools.settings)
        self._finders = {kind: TARGETS[kind].finder(search) for kind in watched_kinds(tools.settings)}
        self._hidden = [kind for kind in hidden_kinds(tools.settings) if kind != FACES]
        self._people, self._persons = search.once(PeopleSearch), Persons(search.track_numbers)
        self._found: dict[str, dict[int, Region]] = {}
        self._live: dict[tuple[int, str], MeasuredTrack] = {}
        self._live_people: dict[int, PersonTrack] = {}
        self.tracks: list[MeasuredTrack] = []
        self.unhidden: list[PersonTrack] = []  # the people of whom nothing was hidden
        self.people = 0

    def find(self, pair: FramePair, *, is_cut: bool) -> np.ndarray:
        """Gives the box of every likely head in the frame."""
        picture = Picture(
            pair.original, pair.index, pair.original_seconds, is_cut, self._shifts.of(pair.original, is_cut)
        )
        for kind, finder in self._finders.items():
            finder.look(picture)
            self._found[kind] = finder.regions_at(pair.index, is_still=self._is_still)
        heads, people = (self._people.rows(picture, kind) for kind in (HEADS, PEOPLE))
        heads = heads[heads[:, SCORE] >= _HEAD_SHARE * self._people.sure_score(HEADS)]
        return np.vstack([heads[:, :4], people[people[:, SCORE] >= self._people.sure_score(PEOPLE), HEAD_BOX]])

    def measure(self, pair: FramePair, faces: Sequence[Sighting], kept: Sequence[Region]) -> None:
        """After `find`."""
        for kind in self._hidden:
            self._measure_kind(pair, kind, kept)
        if HEADS not in self._hidden:
            self._measure_people(pair, faces, kept)
        live = frozenset().union(*(finder.live_tracks for finder in self._finders.values()))
        self._end_all_but(live, self._persons.forget_all_but(live))

    def finish(self) -> None:
        self._end_all_but(frozenset(), frozenset())

    def _measure_kind(self, pair: FramePair, kind: str, kept: Sequence[Region]) -> None:
        detected = [(number, region) for number, region in self._found[kind].items() if region.score]
        left_out = excused([region for _, region in detected], kept) if not TARGETS[kind].spares_kept_people else ()
        for number, region in (item for at, item in enumerate(detected) if at not in left_out):
            target = TARGETS[region.kind]
            if TARGETS[kind].spares_kept_people:
                region = without(region, [one.box_px for one in kept])
            changes = [(change, part) for part in target.telling_parts(region) if (change := Change.of(pair, part))]
            if changes:
                change, part = max(changes, key=lambda item: _detail(item[0]))
                shown = part if region.matte is not None else region
                track = self._live.setdefault((number, kind), MeasuredTrack(kind))
                note = Note.TOO_COMPRESSED if change.may_be_compression else Note.NONE
                track.add_row(pair, shown.box_px, _detail(change), note)
                self._gallery.offer(track, pair, shown, _detail(change) / UNTOUCHED_DETAIL)

    def _measure_people(self, pair: FramePair, faces: Sequence[Sighting], kept: Sequence[Region]) -> None:
        found = {kind: self._found[kind] for kind in (PEOPLE, HEADS)}
        numbers = self._persons.numbers(found)
        sure_bodies = {numbers[own] for own, body in found[PEOPLE].items() if self._is_sure(body)}
        for own, head in found[HEADS].items():
            if head.score and (change := Change.of(pair, TARGETS[HEADS].telling_parts(head)[0])):
                track = self._live_people.setdefault(numbers[own], PersonTrack(PEOPLE))
                track.add_row(pair, head.box_px, change.detail, Note.NONE)
                track.sure_frames += numbers[own] in sure_bodies and self._is_sure(head)
                track.hidden_frames += change.is_hidden
                track.has_face |= _holds(head, [s.region for s in faces if change.is_hidden or s.grade == Grade.CLEAR])
                track.is_kept |= _holds(head, [one for one in kept if one.kind in (FACES, HEADS)])
                self._gallery.offer(track, pair, head, change.detail / UNTOUCHED_DETAIL)

    def _is_sure(self, region: Region) -> bool:
        return region.score >= self._people.sure_score(region.kind)

    def _end_all_but(self, live: frozenset[int], live_people: frozenset[int]) -> None:
        for key in [key for key in self._live if key[0] not in live]:
            self.tracks.append(track := self._live.pop(key))
            self._gallery.close(track)
        for number in self._live_people.keys() - live_people:
            person = self._live_people.pop(number)
            frames = len(person.rows)
            is_person = person.sure_frames >= max(1 if self._is_still else _SURE_FRAMES, _SURE_SHARE * frames)
            is_dealt_with = person.has_face or person.is_kept or person.hidden_frames >= _HIDDEN_SHARE * frames
            self.people += is_person
            self.unhidden += [person] if is_person and not is_dealt_with else []
            self._gallery.close(person, matters=is_person and not is_dealt_with)


def _detail(change: Change) -> float:
    """A mask's own edge can lie where the outline of something dark was."""
    return 0.0 if change.is_painted else change.detail


def _holds(head: Region, faces: Sequence[Region]) -> bool:
    return bool(inside_of(np.reshape([face.box_px for face in faces], (-1, 4)), head.box_px[None]).any())
