"""The rig's faces and its check for exposure, under one name."""

from pipelines.rig.exposure import is_untouched
from pipelines.rig.faces import PORTRAIT_FACE, add_face, backdrop, portrait, scene, talking_head

__all__ = ["PORTRAIT_FACE", "add_face", "backdrop", "is_untouched", "portrait", "scene", "talking_head"]
