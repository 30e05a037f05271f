"""A paper pack with random weights, in the public files' containers. It draws noise, at the real networks' cost."""

import json
import math
from pathlib import Path

import torch
from torch import nn

from streamdeid.replacers.packs.paper.checkpoints import E4e
from streamdeid.replacers.packs.paper.files import PAPER_FILES
from streamdeid.replacers.packs.paper.networks.arcface import ArcFace
from streamdeid.replacers.packs.paper.networks.dan import Dan
from streamdeid.replacers.packs.paper.networks.resnet import GenderNetwork

E4E_OPTIONS = {"encoder_type": "Encoder4Editing", "stylegan_size": 1024, "start_from_latent_avg": True}


def write_stand_in_pack(folder: Path, width: int = 64) -> Path:
    """A width of 64 is that of the public networks, and takes 1.5 GB."""
    random = torch.Generator().manual_seed(0)
    e4e, arcface, gender, dan = (_random_state(kind, width, random) for kind in (E4e, ArcFace, GenderNetwork, Dan))
    contents = {
        "e4e": {"latent_avg": e4e.pop("latent_avg"), "state_dict": e4e, "opts": E4E_OPTIONS},
        "ir-se50": arcface,
        "gender": gender,
        "dan": {"iter": 5, "model_state_dict": dan, "optimizer_state_dict": {"state": {}, "param_groups": []}},
    }
    folder.mkdir(parents=True, exist_ok=True)
    for file in PAPER_FILES:
        # The older two are taken to be from before PyTorch's zip format.
        torch.save(contents[file.name], folder / file.file_name, _use_new_zipfile_serialization=file.sha256 is None)
    manifest = {
        "version": 1,
        "kind": "paper",
        "terms": "random weights, for tests and timing only.",
        "files": {file.name: file.file_name for file in PAPER_FILES},
        "identity_margin": 2,  # a random recogniser finds everybody alike, and would have every face masked
    }
    (folder / "pack.json").write_text(json.dumps(manifest, indent=2), encoding="utf-8")
    return folder


def _random_state(kind: type[nn.Module], width: int, random: torch.Generator) -> dict[str, torch.Tensor]:
    with torch.device("meta"):
        blanks = kind(width).state_dict()
    return {key: _random_tensor(key, blank, random) for key, blank in blanks.items()}


def _random_tensor(key: str, blank: torch.Tensor, random: torch.Generator) -> torch.Tensor:
    if key.endswith("kernel"):
        taps = torch.tensor([1, 3, 3, 1]) / 4
        return taps.outer(taps)
    if key.endswith(("running_var", "modulation.bias", "num_batches_tracked")):
        return torch.ones(blank.shape, dtype=blank.dtype)
    if blank.ndim == 1:
        return torch.full(blank.shape, 0.6 if key.endswith("weight") else 0.0)
    if key.startswith("decoder.") or "linear" in key:  # these layers scale their weights themselves
        spread = 100 if ".style." in key else 0.1 if "to_rgb" in key else 1
    else:
        spread = math.sqrt(2 / math.prod(blank.shape[1:]))
    return torch.empty(blank.shape).uniform_(-1.7 * spread, 1.7 * spread, generator=random)
