"""How high a cosine must be to count as a match, when many are looked at."""

import numpy as np
from scipy import stats

FALSE_MATCH_RATE = 0.001


def match_threshold(cosines: np.ndarray, match_cosine: float) -> float:
    """`match_cosine` is the threshold for one comparison. Among thousands, some stranger passes it by chance.

    Strangers' cosines are taken as normal round zero, and the Benjamini-Hochberg procedure holds the whole set to the
    false-match rate of one comparison. So a lone cosine must stand far out, and many need only pass `match_cosine`.
    """
    if not len(cosines):
        return match_cosine
    strangers = stats.norm(scale=match_cosine / stats.norm.isf(FALSE_MATCH_RATE))
    matches = int(np.sum(stats.false_discovery_control(strangers.sf(cosines)) <= FALSE_MATCH_RATE))
    return float(strangers.isf(FALSE_MATCH_RATE * max(matches, 1) / len(cosines)))
