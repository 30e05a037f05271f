"""From the public checkpoints' containers to networks. Nothing in a file is run, and every tensor must fit."""

import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import nn

from streamdeid.errors import StreamdeidError
from streamdeid.replacers.packs.paper.networks.arcface import ArcFace
from streamdeid.replacers.packs.paper.networks.dan import Dan
from streamdeid.replacers.packs.paper.networks.e4e import Encoder
from streamdeid.replacers.packs.paper.networks.resnet import GenderNetwork
from streamdeid.replacers.packs.paper.networks.stylegan import ROWS, SIDE_PX, Generator

Network = TypeVar("Network", bound=nn.Module)
Content = Mapping[str, Any]


class E4e(nn.Module):
    """What the e4e file holds."""

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.encoder, self.decoder = Encoder(width), Generator(width)
        self.latent_avg = nn.Buffer(torch.empty(ROWS, 8 * width))

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        return self.encoder(pictures) + self.latent_avg


def _with_weights(kind: Callable[[int], Network], state: Content, first_layer: str) -> Network:
    with torch.device("meta"):  # random weights for the encoder would take seconds and a gigabyte
        network = kind(len(state[first_layer]))
    wanted = network.state_dict()
    # Only training reads batch norm's counters, and files from before PyTorch 0.4.1 have none.
    state = {**{key: torch.tensor(0) for key in wanted if key.endswith(".num_batches_tracked")}, **state}
    for key, tensor in wanted.items():
        if state[key].shape != tensor.shape:
            raise ValueError(f"{key} has the shape {list(state[key].shape)}, not {list(tensor.shape)}")
        if not state[key].sum(dtype=torch.float32).isfinite():
            raise ValueError(f"{key} holds values that are not numbers")
    if unknown := state.keys() - wanted.keys():
        raise ValueError(f"it also holds {min(unknown)}")
    network.load_state_dict({key: state[key].to(tensor.dtype) for key, tensor in wanted.items()}, assign=True)
    return network.eval().requires_grad_(False)


def _e4e(content: Content) -> E4e:
    # A pSp file has the same tensors, which mean something else.
    expected = {"encoder_type": "Encoder4Editing", "stylegan_size": SIDE_PX, "start_from_latent_avg": True}
    options = {"stylegan_size": SIDE_PX, **content["opts"]}  # the tensors' shapes show the size anyway
    for option, value in expected.items():
        if options[option] != value:
            raise ValueError(f"its {option} is {options[option]!r}, not {value!r}")
    state = {**content["state_dict"], "latent_avg": content["latent_avg"]}
    return _with_weights(E4e, state, "encoder.input_layer.0.weight")


BUILDERS: dict[str, Callable[[Content], nn.Module]] = {
    "e4e": _e4e,
    "ir-se50": lambda content: _with_weights(ArcFace, content, "input_layer.0.weight"),
    "gender": lambda content: _with_weights(GenderNetwork, content, "conv1.weight"),
    "dan": lambda content: _with_weights(Dan, content["model_state_dict"], "features.0.weight"),
}


def load_checkpoint(name: str, path: Path) -> Any:
    """The network of that name, on the CPU."""
    try:
        _check_sums(path)
        with path.open("rb") as file:
            content = torch.load(file, map_location="cpu", weights_only=True)
    except PermissionError as error:
        raise StreamdeidError(f"{path}: {error.strerror}") from None
    except Exception as error:  # torch has no one class for a file that it cannot read
        raise StreamdeidError(f"{path}: damaged, or not a PyTorch checkpoint of plain tensors") from error
    try:
        if not isinstance(content, Mapping):
            raise ValueError("it holds no named tensors")
        return BUILDERS[name](content)
    except KeyError as error:
        raise StreamdeidError(f"{path}: not the {name} checkpoint: it has no {error.args[0]}") from None
    except (ValueError, TypeError, AttributeError) as error:
        raise StreamdeidError(f"{path}: not the {name} checkpoint: {error}") from None


def _check_sums(path: Path) -> None:
    """torch does not, and two of the public files have no known hash. The older format has no sums."""
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            return
    with zipfile.ZipFile(path) as archive:
        if damaged := archive.testzip():
            raise zipfile.BadZipFile(damaged)
