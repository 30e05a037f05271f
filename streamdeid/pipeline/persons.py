"""Put a person's face, head and body on one track."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from streamdeid.core.choices import TARGETS
from streamdeid.core.regions import FACES, Region
from streamdeid.vision.tracker import cheapest_pairs

_STRANGER_PX = 28
_LEAST_FIT = 0.15  # for parts that were not together before
_TOGETHER_BONUS = 1.0  # more than any fit, so that passing someone does not swap heads


_Person = dict[str, int]  # by kind, the number that the part's own tracker gave it


class Persons:
    """Each kind has a tracker of its own. This maps their numbers to one for each person."""

    def __init__(self, fresh_numbers: Iterator[int]) -> None:
        self._fresh_numbers = fresh_numbers
        self._numbers: dict[int, int] = {}

    def numbers(self, found: Mapping[str, Mapping[int, Region]]) -> dict[int, int]:
        """For the next frame's regions, given by kind and by their own tracker's number."""
        persons = self._grouped(found)
        claims = sorted(
            (own not in self._numbers, _rank(found[kind][own]), own, at)
            for at, person in enumerate(persons)
            for kind, own in person.items()
        )
        given: dict[int, int] = {}  # by place in `persons`
        taken: set[int] = set()
        for _, _, own, at in claims:
            if at not in given and (number := self._numbers.get(own, own)) not in taken:
                given[at] = number
                taken.add(number)
        for at, person in enumerate(persons):
            number = given[at] if at in given else next(self._fresh_numbers)
            self._numbers.update(dict.fromkeys(person.values(), number))
        return self._numbers

    def forget_all_but(self, live: Collection[int]) -> frozenset[int]:
        """Gives the persons' numbers that are still in use."""
        self._numbers = {own: number for own, number in self._numbers.items() if own in live}
        return frozenset(self._numbers.values())

    def _grouped(self, found: Mapping[str, Mapping[int, Region]]) -> list[_Person]:
        """From the largest kinds to the smallest, each part joins a person or starts one."""
        persons: list[_Person] = []
        for kind in sorted(found, key=lambda kind: len(TARGETS[kind].part_of)):
            loose = list(found[kind])
            for whole_kind in (whole for whole in TARGETS[kind].part_of if whole in found):
                lacking = [person for person in persons if whole_kind in person and kind not in person]
                wholes = [person[whole_kind] for person in lacking]
                pairs = self._pairs(found, kind, loose, whole_kind, wholes) if loose and wholes else {}
                for part, whole in pairs.items():
                    lacking[whole][kind] = loose[part]
                loose = [own for part, own in enumerate(loose) if part not in pairs]
            persons += [{kind: own} for own in loose]
        return persons

    def _pairs(
        self, found: Mapping[str, Mapping[int, Region]], kind: str, parts: list[int], whole_kind: str, wholes: list[int]
    ) -> dict[int, int]:
        parts_px = np.array([found[kind][own].box_px for own in parts])
        wholes_px = np.array([found[whole_kind][own].box_px for own in wholes])
        fit = TARGETS[kind].fit(parts_px, wholes_px, whole_kind)
        before = ([self._numbers.get(own, np.nan) for own in owns] for owns in (parts, wholes))
        were_together = np.equal.outer(*before)
        cost = np.where(fit > _LEAST_FIT * ~were_together, -fit - _TOGETHER_BONUS * were_together, np.inf)
        return dict(cheapest_pairs(cost)) if np.isfinite(cost).any() else {}


def _rank(part: Region) -> int:
    """Whose number counts first: a face's that may have a stranger, and then the largest part's, which slips least."""
    return -1 if part.kind == FACES and part.size_px >= _STRANGER_PX else len(TARGETS[part.kind].part_of)
