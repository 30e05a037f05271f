"""Gender labels for every face: FairFace's own where there is one, else model-labelled from the identity teacher."""

from collections.abc import Callable

import numpy as np
import torch
from torch import nn

from pipelines.training import data, label_identities


def fairface_male() -> np.ndarray:
    """Per indexed face: 1, 0, or NaN where FairFace has no label."""
    labels = data.fairface_labels()
    genders = [labels.get(row["member"], {}).get("gender") for row in data.face_index()]
    return np.array([np.nan if gender is None else gender == "Male" for gender in genders], np.float32)


def fit_probe() -> Callable[[np.ndarray], np.ndarray]:
    """From the teacher's embeddings to the chance that the face is labelled male."""
    male = torch.tensor(fairface_male())
    embeddings = torch.tensor(label_identities.load("faces", "embeddings")) * 10
    rows = male.isfinite() & (torch.arange(len(male)) >= data.HELD_OUT_FACES)
    torch.manual_seed(0)
    probe = nn.Sequential(nn.Linear(128, 64), nn.ReLU(), nn.Dropout(0.4), nn.Linear(64, 1))
    optimiser = torch.optim.AdamW(probe.parameters(), 0.01, weight_decay=1.0)
    for _ in range(150):
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(probe(embeddings[rows])[:, 0], male[rows]).backward()
        optimiser.step()
    probe.eval().requires_grad_(False)
    return lambda vectors: probe(torch.tensor(vectors) * 10)[:, 0].sigmoid().numpy()
