"""Everything about a face that comes from the frame and not from the latent: pose, expression and light."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from streamdeid.replacers.packs.compact.creases import Creases
from streamdeid.replacers.packs.compact.eyeballs import Gaze
from streamdeid.replacers.packs.compact.footage_stats import FootageStats
from streamdeid.replacers.packs.compact.occluders import Occluders
from streamdeid.vision.mesh.close_ups import CloseUps
from streamdeid.vision.mesh.fitting import Mesh, Surroundings
from streamdeid.vision.mesh.geometry import Window

MAP_PX = 112
WARP_GRID_PX = 28


@dataclass(frozen=True, eq=False)
class CompactObservation:
    mesh: Mesh
    close_ups: CloseUps
    window: Window
    surroundings: Surroundings
    points: np.ndarray  # N x 2, in the window, with plain features
    projection: np.ndarray  # 3 x 2, from the frontal mesh's axes to the window's
    facing: np.ndarray
    motion: np.ndarray
    gaze: Gaze
    footage_stats: FootageStats
    boldness: float  # how strongly the stranger's own features are drawn
    frames_seen: int  # before this one, without a break
    # Over the window:
    real: np.ndarray  # side x side x 3 bytes
    maps: np.ndarray  # side x side x 4: texture coordinates (2), the mesh's silhouette, the mouth's opening
    occluder: np.ndarray | None  # 1 on a hand, a thing or glasses in front, which the silhouette leaves out
    warp_weight: np.ndarray  # 1 on the face, falling to 0 where new proportions stop moving the surroundings
    # In the atlas:
    light: np.ndarray  # log RGB
    matte: np.ndarray  # where the new face is drawn
    light_thumbnail: np.ndarray  # a thumbnail of the window that those two were measured in
    creases: Creases | None
    halved: bool = False  # its pixels are those of the frame's HalvedFrame
    occluded_share: float = 0.0
    held_share: float = 0.0
    occluders: Occluders | None = None  # what `occluder` is made of
    head: Any = None  # what `Heads` keeps from frame to frame
