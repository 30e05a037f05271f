"""The models that a job loads once and uses for every video."""

from typing import Any

from streamdeid.core.choices import MODES, TARGETS
from streamdeid.core.records import SafeFrame
from streamdeid.core.regions import FACES
from streamdeid.pipeline.blend import Blend
from streamdeid.pipeline.chain import Chain
from streamdeid.pipeline.find import DetectAndTrack
from streamdeid.replacers.replacer import Video
from streamdeid.settings import Settings
from streamdeid.targets.faces import face_detector
from streamdeid.vision.device import choose_device
from streamdeid.vision.finder import Search
from streamdeid.vision.toolbox import Toolbox


class Models:
    def __init__(self, settings: Settings) -> None:
        self._device = choose_device(settings.device)
        self._tools = Toolbox(settings, self._device.index)
        self._targets = [TARGETS[FACES]]
        for target in self._targets:
            target.load(self._tools)
        self.detector = face_detector(self._tools)
        self.replacer = MODES[settings.mode](settings)

    def describe(self) -> dict[str, Any]:
        """The report's part."""
        return {"device": str(self._device), "detector": self.detector.name, "pack": self.replacer.describe()}

    def hashes(self) -> dict[str, str]:
        files = {role: model.files for role, model in self._tools.loaded.items()} | {"pack": self.replacer.files}
        return {f"{role}/{name}": sha256 for role, named in files.items() for name, sha256 in named.items()}

    def chain(self, video: Video) -> Chain[SafeFrame]:
        """Fresh stages for one video."""
        return Chain(
            find=DetectAndTrack(self._targets, Search(self._tools, video.settings)),
            prepare=self.replacer.stages(video),
            finish=Blend(self.replacer, video),
        )
