import itertools

import numpy as np

from streamdeid.core.regions import Region
from streamdeid.pipeline.persons import Persons

PARTS = {"people": (-20, 0, 20, 140), "heads": (-10, 0, 10, 22), "faces": (-7, 6, 7, 22)}


def frame(**tracks):
    """Each kind's own track numbers, with where they stand."""
    return {
        kind: {
            own: Region(np.add(box, (x, 0, x, 0), dtype=float), 0.0, 1.0, kind=kind)
            for own, x in tracks.get(kind, {}).items()
        }
        for kind, box in PARTS.items()
    }


def numbered(*frames):
    persons = Persons(itertools.count(100))
    return [dict(persons.numbers(found)) for found in frames]


def test_a_face_a_head_and_a_body_share_a_number_that_nobody_else_has():
    (numbers,) = numbered(frame(people={0: 50, 1: 150}, heads={2: 150, 3: 50, 4: 300}, faces={5: 50, 6: 400}))
    assert numbers[0] == numbers[3] == numbers[5] and numbers[1] == numbers[2]
    assert len({numbers[own] for own in (0, 1, 4, 6)}) == 4


def test_a_face_that_comes_back_is_on_its_persons_track_again():
    first, _, last = numbered(*(frame(people={0: 50}, heads={1: 50}, faces=faces) for faces in ({2: 50}, {}, {7: 50})))
    assert last[7] == first[2]


def test_a_face_keeps_its_number_and_so_its_stranger_when_its_body_is_found_late():
    first, last = numbered(frame(faces={0: 50}), frame(people={1: 50}, heads={2: 50}, faces={0: 50}))
    assert {last[own] for own in (0, 1, 2)} == {first[0]}


def test_two_who_pass_do_not_swap_heads():
    gaps = [30, 20, 8, 3]
    frames = [frame(people={0: 50, 1: 50 + gap}, heads={2: 53, 3: 47 + gap}) for gap in gaps]
    assert all((numbers[2], numbers[3]) == (numbers[0], numbers[1]) for numbers in numbered(*frames))


def test_a_small_face_that_slides_to_a_neighbour_does_not_take_its_number_along():
    first, last = numbered(*(frame(people={0: 50, 1: 90}, faces={2: x}) for x in (50, 90)))
    assert (last[0], last[1], last[2]) == (first[0], first[1], first[1])
