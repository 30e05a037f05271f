"""The ways of anonymising that are compared."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from streamdeid.media import Frame, open_sink, open_source
from streamdeid.media.tags import Tags
from streamdeid.pipeline.models import Models
from streamdeid.replacers.replacer import Video
from streamdeid.settings import Settings

OURS, UNPROTECTED, K_SAME = "streamdeid", "unprotected", "k-same"
MASKS = ("blur", "mosaic", "solid")
BUILT_IN = (OURS, UNPROTECTED, K_SAME, *MASKS)
Change = Callable[[Frame, Path], None]  # anonymises the photo of that name, in place
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Method:
    name: str
    similarity: float | None = None

    @property
    def label(self) -> str:
        """Also the name of its folder of pictures."""
        return self.name if self.similarity is None else f"similarity-{self.similarity:g}"


def built_in_methods(levels: Sequence[float]) -> list[Method]:
    return [*(Method(OURS, level) for level in sorted(set(levels))), *map(Method, (*MASKS, K_SAME))]


def as_run_would(method: Method, settings: Settings) -> Change:
    """The product's own stages, with the strangers that `streamdeid run FOLDER` draws for the same seed."""
    choice = {"mode": "synthesise", "similarity": method.similarity} if method.name == OURS else {"mode": method.name}
    settings = settings.model_copy(update=choice)
    with _unannounced():
        models = Models(settings)

    def change(frame: Frame, name: Path) -> None:
        video = Video(settings, name=name.as_posix())
        list(models.chain(video).in_this_thread([frame]))
        for stage_name, error in video.tally.first_errors.items():
            log.warning("%s: faces were masked because the %s stage failed (%s)", name, stage_name, error)

    return change


def write_picture(
    original: Path, target: Path, name: Path, change: Change, quality: int | None, *, is_synthetic: bool
) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with (
        open_source(original) as source,
        open_sink(target, source, quality=quality, tags=Tags(is_synthetic=is_synthetic)) as sink,
    ):
        for frame in source.frames():
            change(frame, name)
            sink.write(frame)


@contextmanager
def _unannounced() -> Iterator[None]:
    """Every level would name its detector again, and warn that high similarities can be recognised."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(before)
