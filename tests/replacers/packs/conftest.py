import pytest

from streamdeid.replacers.packs.compact.occluders import OccluderFinder
from tests import faces


@pytest.fixture(scope="module")
def finder():
    return OccluderFinder()


@pytest.fixture(scope="module")
def seen(observe):
    return observe(faces.portrait())
