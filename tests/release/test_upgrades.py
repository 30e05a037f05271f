import pytest

from streamdeid import Settings
from streamdeid.downloads.hub import sha256_of
from streamdeid.release.recipe import make_recipe
from streamdeid.release.upgrades import before_an_upgrade
from streamdeid.vision.weights import WEIGHTS

RELEASED = "fdc010a1213136ef7c03ce10e6edc3e760976e9c8dcb3bd8d863863e5ead86ee"  # the detector of 0.1.0
PRESENT, USERS = sha256_of(WEIGHTS / "people" / "people.onnx"), "1" * 64


@pytest.mark.parametrize(
    ("before", "after", "settings", "is_upgrade"),
    [
        ({"pack/a": RELEASED}, {"pack/a": PRESENT}, {}, True),
        ({"pack/a": RELEASED}, {"pack/b": PRESENT, "pack/c": PRESENT}, {}, True),
        ({"pack/a": RELEASED, "detector/b": USERS}, {"pack/a": PRESENT, "detector/b": USERS}, {}, True),
        ({"pack/a": PRESENT}, {"pack/a": PRESENT}, {}, False),
        ({"pack/a": USERS}, {"pack/a": PRESENT}, {}, False),
        ({"pack/a": RELEASED}, {"pack/a": USERS}, {}, False),
        ({"pack/a": RELEASED}, {"pack/a": PRESENT, "people/b": PRESENT}, {}, False),
        ({"pack/a": RELEASED}, {"pack/a": PRESENT}, {"seed": 2}, False),
        ({"pack/a": RELEASED}, {"pack/a": PRESENT}, {"detector": "embedded"}, False),
    ],
)
def test_only_newer_built_in_weights_are_an_upgrade(before, after, settings, is_upgrade):
    digest, recipe = make_recipe(Settings(seed=1), before)
    found = before_an_upgrade({digest: recipe}, Settings(**{"seed": 1} | settings), after)
    assert found == ({digest} if is_upgrade else set())
