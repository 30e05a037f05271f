"""Replace each face with a stranger's, and blur those that cannot be replaced."""

import logging

from streamdeid.downloads.hub import sha256_of
from streamdeid.errors import StreamdeidError
from streamdeid.replacers.packs.choose import open_pack, pack_files
from streamdeid.replacers.packs.compact.calibration import read_calibration
from streamdeid.replacers.replacer import Replacer
from streamdeid.replacers.strangers.on_demand import PackOnDemand
from streamdeid.replacers.strangers.replacer import Strangers
from streamdeid.settings import Settings
from streamdeid.settings.packs import DEFAULT_PACK
from streamdeid.vision.device import choose_device, cuda_index
from streamdeid.vision.weights import WEIGHTS

RECOGNISABLE_SIMILARITY = 0.1  # a plain comparison with photos already does far better than chance
log = logging.getLogger(__name__)


def open_replacer(settings: Settings) -> Replacer:
    if settings.permissive_only:
        raise StreamdeidError(
            "--permissive-only leaves no model for strangers' faces, since the packs bar commercial use; "
            "mask faces with --mode blur, mosaic or solid"
        )
    if settings.pack == DEFAULT_PACK and cuda_index(settings.device) is None:  # no setting can make it fail to load
        terms = read_calibration(WEIGHTS, settings.similarity)[1]
        replacer = Strangers(PackOnDemand(lambda: open_pack(settings, choose_device("cpu")), DEFAULT_PACK, terms))
    else:
        device = choose_device(settings.device)
        replacer = Strangers(open_pack(settings, device), on_gpu=device.type == "cuda")
    replacer.files = {name: sha256_of(path) for name, path in pack_files(settings).items()}
    if settings.similarity >= RECOGNISABLE_SIMILARITY:
        log.warning("At a similarity of %g, people can be recognised.", settings.similarity)
    return replacer
