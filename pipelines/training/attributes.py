"""Gender and age for every face: FairFace's own labels where there are some, else model-labelled.

The model is a small probe on the identity teacher's embedding and inner layers.
"""

import re
from collections.abc import Callable

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from pipelines.training import data, label_identities
from streamdeid.replacers.packs.compact.traits import age_score


def fairface() -> np.ndarray:
    """Per indexed face: male (1 or 0) and the age score, or NaN where FairFace has no label."""

    def labels(row: dict[str, str] | None) -> tuple[float, float]:
        if row is None:
            return np.nan, np.nan
        return row["gender"] == "Male", age_score(float(np.mean([int(n) for n in re.findall(r"\d+", row["age"])])))

    table = data.fairface_labels()
    return np.array([labels(table.get(row["member"])) for row in data.face_index()], np.float32)


def _features(embeddings: np.ndarray, hints: np.ndarray) -> torch.Tensor:
    pooled = [functional.adaptive_avg_pool2d(part.float(), 2).flatten(1) for part in torch.from_numpy(hints).split(512)]
    return torch.cat([torch.from_numpy(embeddings), torch.cat(pooled)], dim=1)


def fit_probe() -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """From the teacher's embeddings and hints to N x 2: the chance of the label male, and the age score."""
    stated = torch.tensor(fairface())
    features = _features(*(label_identities.load("faces", field) for field in ("embeddings", "hints")))
    mean, spread = features.mean(dim=0), features.std(dim=0)
    rows = stated[:, 0].isfinite() & (torch.arange(len(stated)) >= data.HELD_OUT_FACES)
    inputs, (male, age) = (features[rows] - mean) / spread, stated[rows].T
    torch.manual_seed(0)
    probe = nn.Sequential(nn.Dropout(0.4), nn.Linear(len(mean), 64), nn.ReLU(), nn.Dropout(0.3), nn.Linear(64, 2))
    optimiser = torch.optim.AdamW(probe.parameters(), weight_decay=1.0)
    for step in range(600):
        batch = torch.randint(len(inputs), (256,))
        logit, score = probe(inputs[batch]).T
        loss = functional.binary_cross_entropy_with_logits(logit, male[batch]) + functional.mse_loss(score, age[batch])
        optimiser.param_groups[0]["lr"] = 0.003 * (1 - step / 600)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    probe.eval().requires_grad_(False)

    def label(embeddings: np.ndarray, hints: np.ndarray) -> np.ndarray:
        logit, score = probe((_features(embeddings, hints) - mean) / spread).T
        return torch.stack([logit.sigmoid(), score], dim=1).numpy()

    return label
