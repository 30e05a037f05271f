"""The models that a job loads once and uses for every video."""

from collections.abc import Callable
from typing import Any

from streamdeid.core.choices import MODES
from streamdeid.core.records import SafeFrame
from streamdeid.core.terms import Terms
from streamdeid.pipeline.blend import Blend
from streamdeid.pipeline.chain import Chain
from streamdeid.pipeline.find import DetectAndTrack, load_detectors
from streamdeid.replacers.replacer import Video
from streamdeid.settings import Settings
from streamdeid.targets.faces import face_detector
from streamdeid.vision.device import cuda_index
from streamdeid.vision.finder import Search
from streamdeid.vision.toolbox import Toolbox


class Models:
    def __init__(self, settings: Settings, before_torch: Callable[[], None] | None = None) -> None:
        """With `before_torch`, the replacer may load on demand, and calls that first."""
        open_replacer = MODES[settings.mode]
        self.tools = Toolbox(settings, cuda_index(settings.device))
        self.replacer = open_replacer(settings)
        self.replacer.load(before_torch or (lambda: None), on_demand=before_torch is not None)
        load_detectors(self.tools)
        self.detector = face_detector(self.tools)

    def describe(self) -> dict[str, Any]:
        """The report's part."""
        index, people = self.tools.loading.cuda_index, self.tools.loaded.get("people_detector")
        terms = [model.terms.describe(role, model.name) for role, model in self.tools.loaded.items()]
        if pack := self.replacer.describe():
            terms.append(Terms.stated(pack["terms"]).describe("pack", pack["name"]))
        return {
            "device": "cpu" if index is None else f"cuda:{index}",
            "detector": self.detector.name,
            "people_detector": people and people.name,
            "pack": pack,
            "terms": terms,
        }

    def hashes(self) -> dict[str, str]:
        return self.tools.hashes() | {f"pack/{name}": sha256 for name, sha256 in self.replacer.files.items()}

    def search(self, video: Video) -> Search:
        return Search(self.tools, video.settings, video.tally.warn, is_live=video.is_live)

    def chain(self, video: Video) -> Chain[SafeFrame]:
        """Fresh stages for one video."""
        return Chain(
            find=DetectAndTrack(self.search(video)),
            prepare=self.replacer.stages(video),
            finish=Blend(self.replacer, video),
        )
