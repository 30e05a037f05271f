"""Where the parts that users choose by name are kept. docs/development.md shows how to add one."""

from typing import TYPE_CHECKING

from streamdeid.core.registry import Registry

if TYPE_CHECKING:
    from streamdeid.replacers.packs.kinds import PackLoader
    from streamdeid.replacers.replacer import OpenReplacer
    from streamdeid.targets import Target
    from streamdeid.vision.faces.detector import OpenDetector
    from streamdeid.vision.people.detector import OpenPeopleDetector

TARGETS: "Registry[Target]" = Registry("streamdeid.targets", "TARGET")
MODES: "Registry[OpenReplacer]" = Registry("streamdeid.replacers.modes", "open_replacer")
PACKS: "Registry[type[PackLoader]]" = Registry("streamdeid.replacers.packs.kinds", "LOADER")
FACE_DETECTORS: "Registry[OpenDetector]" = Registry("streamdeid.vision.faces.detectors", "open_detector")
PEOPLE_DETECTORS: "Registry[OpenPeopleDetector]" = Registry("streamdeid.vision.people.detectors", "open_detector")
