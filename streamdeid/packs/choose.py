"""From the `pack` setting to a pack."""

import torch

from streamdeid.packs.compact.pack import CompactPack
from streamdeid.packs.pack import AnyPack
from streamdeid.settings import Settings


def open_pack(settings: Settings, device: torch.device) -> AnyPack:
    return CompactPack.from_settings(settings, device)
