import shutil

import numpy as np
import pytest
from PIL import Image

from streamdeid import Anonymiser, Settings, anonymise
from tests.shared.goals import Bound, check, missed
from tests.shared.material import SHARED, needs_shared, score

pytestmark = needs_shared
FEW_PEOPLE = 30  # which leave each AUC uncertain by about 0.06
STILLS = {
    "naive": Bound(0.42, 0.6),
    "parrot": Bound(most=0.75),
    "lookalikes": Bound(most=0.1),
    "still_a_face": Bound(least=0.98),
}
GOALS = {
    "few_stills": STILLS,
    "heads": {"naive": Bound(0.42, 0.6), "parrot": Bound(most=0.65), "lookalikes": Bound(most=0.15)},
    "tracks": STILLS | {"parrot": Bound(most=0.85)},
}
GUARDS = {
    "few_stills": {"parrot": Bound(most=0.92)},
    "heads": {"parrot": Bound(most=0.76)},
    "tracks": {"parrot": Bound(most=0.93)},
}
UNSTEADY = {"tracks": {"naive": Bound(0.42, 0.66)}}  # it falls on either side of its goal from run to run
SLOW = set(GOALS) - {"few_stills"}


def as_tracks(folder, output, settings):
    """Each picture is shown twice, so that it is steered as video is."""
    for seed, path in enumerate(sorted(folder.glob("*/*.jpg"))):
        anonymiser = Anonymiser(settings.model_copy(update={"seed": seed}))
        first, _ = anonymiser.stream([np.array(Image.open(path))] * 2)
        (output / path.parent.name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(first).save(output / path.relative_to(folder), quality=95)


@pytest.fixture
def figures(case, once):
    def measure(folder):
        for mood in ("neutral", "smiling"):
            (folder / "in" / mood).mkdir(parents=True)
            for path in sorted((SHARED / "data" / "portraits" / mood).iterdir())[
                : None if case in SLOW else FEW_PEOPLE
            ]:
                shutil.copyfile(path, folder / "in" / mood / path.name)
        settings = Settings(detector="embedded", seed=0, region="head" if case == "heads" else "face")
        (as_tracks if case in SLOW else anonymise)(folder / "in", folder / "out", settings)
        scores = score("portraits", folder / "in", folder / "out")
        return scores | {attack: scores[attack]["auc"] for attack in ("naive", "parrot")}

    return once(case, measure)


@pytest.mark.parametrize("case", [pytest.param(case, marks=pytest.mark.slow if case in SLOW else ()) for case in GOALS])
def test_an_outside_scorer_cannot_match_the_portraits(case, figures):
    check(figures, GOALS[case], GUARDS[case] | UNSTEADY.get(case, {}))


@missed(GUARDS, slow=SLOW)
def test_a_missed_goal(case, figures, figure):
    assert GOALS[case][figure].holds(figures[figure])
