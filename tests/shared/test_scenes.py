import pytest

from pipelines.training.measure_detector import scene_figures
from tests.shared.goals import Bound, check
from tests.shared.material import needs_shared

pytestmark = [*needs_shared, pytest.mark.slow]
GOALS = {
    "32 px and up": {"average_precision": Bound(least=0.91)},
    "16 px and up": {"average_precision": Bound(least=0.82)},
}


@pytest.fixture
def figures(case, once, detector):
    return once("scenes", lambda _: scene_figures(detector))[case]


@pytest.mark.parametrize("case", GOALS)
def test_the_detector_finds_the_labelled_faces(case, figures):
    check(figures, GOALS[case], {})
