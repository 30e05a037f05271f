import pytest
import torch

from pipelines.rig.stand_in_pack import write_stand_in_pack
from streamdeid import Settings
from streamdeid.media import array_frame
from streamdeid.replacers.packs.choose import open_pack


@pytest.fixture(scope="session")
def stand_in(tmp_path_factory):
    """Every layer and resolution of the public networks, with a sixteenth of their channels."""
    return write_stand_in_pack(tmp_path_factory.mktemp("packs") / "narrow", width=4)


@pytest.fixture(scope="session")
def open_stand_in(stand_in):
    return lambda device="cpu", **settings: open_pack(Settings(pack=stand_in, **settings), torch.device(device))


@pytest.fixture(scope="session")
def paper(open_stand_in):
    return open_stand_in(optimise_px=256)


@pytest.fixture(scope="session")
def see(detector):
    def see(pack, rgb, previous=None):
        return pack.observe(array_frame(rgb, 0, 0.0), detector.detect(rgb, detector.sure_score)[0], previous)

    return see
