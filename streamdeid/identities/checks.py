"""The recogniser's part in a run: whom to keep, and who is who."""

from pathlib import Path

import numpy as np

from streamdeid.core.terms import OWN_WEIGHTS
from streamdeid.errors import StreamdeidError
from streamdeid.identities.keep import embed_photo
from streamdeid.identities.pseudonyms import Pseudonyms
from streamdeid.identities.recognise import Recognise
from streamdeid.settings import Settings
from streamdeid.vision.faces.detector import Detector
from streamdeid.vision.recogniser import MATCH_COSINE, NoRecogniserError, Recogniser, open_recogniser, unit
from streamdeid.vision.sightings import FaceSpotter


class Checks:
    def __init__(self, settings: Settings, detector: Detector) -> None:
        if settings.permissive_only:
            raise StreamdeidError(
                f"--permissive-only bars the face mesh ({OWN_WEIGHTS.text}), which audits and recognition need"
            )
        self._settings, self._match_cosine = settings, settings.match_cosine or MATCH_COSINE
        self._finder = FaceSpotter(detector)
        self.recogniser = _recogniser(settings)
        self._consenting: np.ndarray | None = None
        self._pseudonyms: Pseudonyms | None = None
        if self.recogniser and settings.keep:
            tools = self._finder, self.recogniser, self._match_cosine
            self._consenting = np.array([embed_photo(Path(photo), *tools) for photo in settings.keep])
        if self.recogniser and settings.pseudonyms:
            self._pseudonyms = Pseudonyms(Path(settings.pseudonyms), self.recogniser, self._match_cosine)

    def terms(self) -> list[dict[str, object]]:
        recogniser = [self.recogniser.terms.describe("recogniser", self.recogniser.name)] if self.recogniser else []
        return [OWN_WEIGHTS.describe("face_mesh", "embedded"), *recogniser]

    def recognising_stage(self) -> Recognise | None:
        is_needed = self._settings.keep or self._pseudonyms
        return Recognise(self._finder, self.recogniser, self._consenting) if self.recogniser and is_needed else None

    def decide(self, seen: Recognise) -> tuple[dict[int, set[int]], dict[int, int]]:
        """By track: the frames to keep, and the stranger's seed."""
        kept = seen.frames_to_keep(self._match_cosine)
        if not self._pseudonyms:
            return kept, {}
        # A track that is partly kept would show whose pseudonym its stranger is.
        others = {track: unit(total) for track, total in seen.embedding_sums.items() if not kept.get(track)}
        return kept, {track: self._pseudonyms.seed_for(embedding) for track, embedding in others.items()}


def _recogniser(settings: Settings) -> Recogniser | None:
    identifies = settings.keep or settings.pseudonyms
    if settings.coverage_only and not identifies:
        return None
    try:
        return open_recogniser(settings.recogniser, offline=settings.offline, models_dir=settings.models_dir)
    except NoRecogniserError as error:
        flag = "--keep" if settings.keep else "--pseudonyms" if identifies else "--audit without --coverage-only"
        raise StreamdeidError(f"{flag} needs a recogniser: {error}") from error
