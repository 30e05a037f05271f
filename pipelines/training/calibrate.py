"""Make `--similarity` mean the identity teacher's cosine, and write the pack's manifest.

The pack's own identity network overrates its success, so each way of steering it is measured with the teacher.
"""

import json

import cv2
import numpy as np
import torch

from pipelines.training import data, label_boxes, label_identities
from streamdeid.core.mask_reasons import MaskReason
from streamdeid.media import array_frame
from streamdeid.replacers.packs.compact.calibration import PACK_VERSION, Calibration
from streamdeid.replacers.packs.compact.pack import CompactPack
from streamdeid.replacers.strangers.optimiser.warm_start import WarmStarter
from streamdeid.settings import Settings
from streamdeid.vision.faces.detectors.embedded import EmbeddedDetector

FACES = 40
MIDDLE_PX = (64, 70)
TERMS = "non-commercial research use only (CC BY-NC-SA 4.0), as it was trained on research data."
# From most private to unchanged. The other terms hold the optimiser well short of the first target. A lower one
# makes one person's strangers alike, and so links them.
PATH = [
    Calibration(identity_target=-0.42, identity_limit=0.3, real_share=0.0),
    Calibration(identity_target=0.1, identity_limit=0.5, real_share=0.0),
    Calibration(identity_target=0.4, identity_limit=0.75, real_share=0.05),
    Calibration(identity_target=0.62, identity_limit=0.95, real_share=0.25),
    Calibration(identity_target=0.82, identity_limit=1.1, real_share=0.5),
    Calibration(identity_target=0.95, identity_limit=1.1, real_share=0.8),
    Calibration(identity_target=1.0, identity_limit=1.1, real_share=1.0),
]


def teacher_identity(picture: np.ndarray, aligner: cv2.FaceDetectorYN) -> np.ndarray:
    """Aligned on the picture's own landmarks, as anyone who tries to recognise it would."""
    row = label_boxes.central(label_boxes.find(aligner, picture), MIDDLE_PX)
    return label_identities.embed(picture, row[4:14].reshape(5, 2))


def teacher_cosines(pack: CompactPack, pictures: list[np.ndarray]) -> list[float]:
    detector, aligner, cosines = EmbeddedDetector(), label_boxes.teacher(), []
    starter = WarmStarter(pack, Settings(), np.random.default_rng(0))
    for track, picture in enumerate(pictures):
        frame = array_frame(picture, 0, 0.0)
        face = min(detector.detect(picture, 0.3), key=lambda face: np.linalg.norm(face.centre_px - MIDDLE_PX))
        seen = pack.observe(frame, face, None)
        if not isinstance(seen, MaskReason) and (latents := starter.advance({track: [seen]})):
            pack.render_many([seen], latents[track][None])[0].paste_into(frame)
            cosines.append(float(teacher_identity(picture, aligner) @ teacher_identity(frame.rgb(), aligner)))
    return cosines


def main() -> None:
    torch.set_num_threads(1)
    pictures = list(np.array(data.faces()[:FACES]))
    measured = [np.mean(teacher_cosines(CompactPack(torch.device("cpu"), steering), pictures)) for steering in PATH]
    print("teacher's cosine:", np.round(measured, 3))
    # A request for 0 always gets the most private steering, whatever that measures.
    similarities = [0.0, *np.maximum.accumulate(np.clip(measured[1:-1], 0.01, 0.99)).round(3), 1.0]
    rows = [
        {"similarity": similarity, **vars(steering)} for similarity, steering in zip(similarities, PATH, strict=True)
    ]
    manifest = {"version": PACK_VERSION, "terms": TERMS, "calibration": rows}
    (data.WEIGHTS / "pack.json").write_text(json.dumps(manifest, indent=2) + "\n")


if __name__ == "__main__":
    main()
