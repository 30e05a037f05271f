"""Lead each stranger gently to the latent with which another run will go on."""

from collections.abc import Iterable, Iterator, Mapping

import torch

from streamdeid.core.records import Observation, TrackedFrame
from streamdeid.core.stage import Stage
from streamdeid.core.tally import Tally
from streamdeid.replacers.packs.pack import AnyPack
from streamdeid.replacers.strangers.optimiser.descent import Optimiser, RealFaces


class Ease(Stage[TrackedFrame, TrackedFrame]):
    """Corrections add up, so by the end of a part a stranger has drifted from how the next part starts them."""

    name = "ease"

    def __init__(
        self, pack: AnyPack, targets: Mapping[tuple[int, int], torch.Tensor], frames: range, tally: Tally
    ) -> None:
        """`targets` are by track and frame, and are reached at the last of `frames`."""
        self._pack, self._targets, self._frames, self._tally = pack, targets, frames, tally
        self._optimiser = Optimiser(pack, {})

    def __call__(self, records: Iterable[TrackedFrame]) -> Iterator[TrackedFrame]:
        for record in records:
            index = record.frame.index
            for face in record.faces if index in self._frames else ():
                own, target = face.latent, self._targets.get((face.track, index))
                if face.observation and own is not None and target is not None:
                    face.latent = None  # so that an error masks it
                    with self._tally.masking_on_error(self.name):
                        eased = own.lerp(target, (self._frames.index(index) + 1) / len(self._frames))
                        face.latent = eased if self._is_safe(face.observation, eased) else own
            yield record

    @torch.no_grad()
    def _is_safe(self, seen: Observation, latent: torch.Tensor) -> bool:
        """Both ends were found safe to show, which does not prove it of what lies between."""
        pack, latents, real = self._pack, latent[None], self._pack.view([seen])
        attempt = self._optimiser.attempt(RealFaces([seen], real, pack.identities(real), latents), latents)
        return self._optimiser.is_safe(attempt, attempt.similarity)[0]
