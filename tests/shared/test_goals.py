from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.shared.goals import Bound, check, measured_once


@pytest.mark.parametrize(("met", "missed"), [(0.6, 2), (0.3, 2), (0.5, 3.1), (float("nan"), 2)])
def test_a_figure_beyond_its_goal_or_its_guard_fails(met, missed):
    goals, guards = {"met": Bound(0.4, 0.5), "missed": Bound(most=1)}, {"missed": Bound(most=3)}
    check({"met": 0.5, "missed": 2}, goals, guards)
    with pytest.raises(AssertionError):
        check({"met": met, "missed": missed}, goals, guards)


def test_figures_that_are_wanted_at_once_are_measured_once(tmp_path):
    calls = []

    def measure(folder):
        calls.append(folder)
        return {"figure": 1}

    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda _: measured_once(tmp_path, "clip", measure), range(4)))
    assert (results, len(calls)) == ([{"figure": 1}] * 4, 1)
