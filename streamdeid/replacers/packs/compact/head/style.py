"""Choose a haircut and a colour that suit a stranger."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np


class Wearer(NamedTuple):
    """All that a track keeps of its stranger's hair."""

    seed: float  # a whole number
    maleness: float
    age: float  # as age_score gives it
    skin_luma: float  # in a well-exposed picture
    reach: float  # how far below the face's centre the real hair hangs, in windows


class Curl(NamedTuple):
    radius: float
    length: float
    gloss: float  # curls scatter the sheen


_STRAIGHT = Curl(0.006, 0.6, 1)


@dataclass(frozen=True)
class Cut:
    """Lengths are in the frontal mesh's units, of about 24 cm."""

    top: float = 0.0  # the strands' length on top of a short cut
    sides: float = 0.0
    fall: float = 0.0  # how far below the face's centre a long cut ends
    volume: float = 0.04  # its height over the scalp
    parted: float = 0.0  # how strongly it is combed away from the parting
    swept_back: float = 0.0  # or forward, if negative
    swept_aside: float = 0.0
    fringe: float = 0.0  # how far it may hang below the hairline
    tied: float = 0.0
    curl: Curl = _STRAIGHT
    clumping: float = 0.5
    mess: float = 0.15

    @property
    def hangs(self) -> bool:
        return bool(self.fall or self.tied)

    @property
    def length(self) -> float:
        """Of its longer strands."""
        return 0.7 + 0.8 * self.fall if self.hangs else max(self.top, self.volume)


@dataclass(frozen=True)
class Style:
    seed: int
    cut: Cut
    parting: float  # its x
    hairline: float  # its y, over the nose
    receding: float  # from 0 to 1
    colour: tuple[float, ...]  # RGB
    grey_share: float


class _Choice(NamedTuple):
    for_men: float  # how common it is
    for_women: float
    cut: Cut


_RINGLETS, _CURLS, _WAVES = Curl(0.018, 0.1, 0.6), Curl(0.024, 0.17, 0.7), Curl(0.022, 0.36, 1)
_SMALL_COILS, _COILS, _LONG_COILS = Curl(0.004, 0.035, 0.25), Curl(0.009, 0.035, 0.25), Curl(0.014, 0.075, 0.35)
CHOICES = {
    "buzz": _Choice(0.8, 0, Cut(0.035, 0.022, volume=0.014, swept_back=-0.5, clumping=0.1, mess=0.4)),
    "crop": _Choice(
        2, 0, Cut(0.15, 0.06, volume=0.055, swept_back=-0.8, swept_aside=0.6, fringe=0.04, clumping=0.35, mess=0.3)
    ),
    "side parting": _Choice(3, 0.1, Cut(0.26, 0.09, volume=0.065, parted=1.1, swept_back=0.7, fringe=0.02)),
    "quiff": _Choice(2.5, 0, Cut(0.24, 0.07, volume=0.085, swept_back=1.3, swept_aside=0.7, mess=0.3)),
    "tousled": _Choice(
        1.5, 0.3, Cut(0.28, 0.14, volume=0.075, parted=0.5, swept_back=-0.5, swept_aside=0.9, fringe=0.11)
    ),
    "short curls": _Choice(0.7, 0.05, Cut(0.2, 0.1, volume=0.085, fringe=0.04, curl=_RINGLETS, clumping=0.7, mess=0.8)),
    "bob": _Choice(0.05, 1.5, Cut(fall=0.3, volume=0.065, parted=1.5, fringe=0.06)),
    "fringe": _Choice(0, 1, Cut(fall=0.55, volume=0.06, parted=1, swept_aside=0.35, fringe=0.17)),
    "straight": _Choice(0.05, 2.5, Cut(fall=0.85, volume=0.06, parted=1.5, swept_back=0.2, fringe=0.03)),
    "waves": _Choice(0.05, 2.5, Cut(fall=0.75, volume=0.075, parted=1.5, swept_back=0.3, fringe=0.03, curl=_WAVES)),
    "curls": _Choice(0.03, 0.7, Cut(fall=0.55, volume=0.1, parted=1.2, swept_back=0.4, curl=_CURLS, clumping=0.8)),
    "tied back": _Choice(0.1, 2.5, Cut(volume=0.04, parted=0.6, tied=1, clumping=0.4, mess=0.08)),
    "close coils": _Choice(6, 0.3, Cut(0.04, 0.025, volume=0.028, curl=_SMALL_COILS, clumping=0.2, mess=1.5)),
    "short coils": _Choice(3, 1, Cut(0.09, 0.045, volume=0.07, curl=_COILS, clumping=0.3, mess=1.5)),
    "afro": _Choice(0.7, 2, Cut(0.13, 0.12, volume=0.15, curl=_COILS, clumping=0.3, mess=1.5)),
    "long coils": _Choice(
        0.2, 3, Cut(fall=0.45, volume=0.13, parted=1, swept_back=0.6, curl=_LONG_COILS, clumping=0.8)
    ),
}
# From black to blond, in sRGB.
_COLOURS = np.array(
    [
        (0.1, 0.09, 0.09),
        (0.14, 0.115, 0.105),
        (0.21, 0.165, 0.14),
        (0.3, 0.225, 0.18),
        (0.45, 0.345, 0.27),
        (0.68, 0.555, 0.44),
    ]
)
_REDDER = np.array([1.12, 0.95, 0.86])
_LEAST_FALL, _MOST_FALL = 0.25, 1.05


def style_of(wearer: Wearer) -> Style:
    """The same draws are made whoever wears it, so a wearer measured a little differently mostly keeps the style."""
    random = np.random.default_rng(seed := round(wearer.seed))
    darkness = float(np.interp(wearer.skin_luma, (0.3, 0.52), (1, 0)))
    elderliness = float(np.interp(wearer.age, (0.7, 1.55), (0, 1)))
    odds = np.array([_odds(choice, wearer, darkness) for choice in CHOICES.values()])
    usual = list(CHOICES.values())[np.argmax(odds / random.exponential(size=len(odds)))].cut
    sizes = {name: size * random.lognormal(0, 0.14) for name, size in vars(usual).items() if name != "curl"}
    if usual.fall:
        sizes["fall"] = float(np.clip(max(sizes["fall"], wearer.reach + 0.1), _LEAST_FALL, _MOST_FALL))
    shade, redness, parting, forehead, receding, grey = random.random(6).tolist()
    shade = shade**1.25 * float(np.interp(wearer.skin_luma, (0.36, 0.5, 0.62), (0.15, 0.4, 1 - 0.2 * wearer.maleness)))
    colour = np.array([np.interp(shade, np.linspace(0, 1, len(_COLOURS)), channel) for channel in _COLOURS.T])
    return Style(
        seed,
        replace(usual, **sizes),
        parting=float(np.interp(parting, (0, 0.45, 0.55, 1), (-0.18, -0.12, 0.12, 0.18))) * (0.6 if usual.fall else 1),
        hairline=-0.39 - 0.045 * forehead,
        receding=wearer.maleness * (0.25 + receding * (0.2 + 0.55 * elderliness)),
        colour=tuple((colour * _REDDER ** (redness**3 * min(3 * shade, 1, 2.2 - 2 * shade))).tolist()),
        grey_share=min(elderliness * (0.25 + grey) * (0.7 + 0.3 * wearer.maleness), 0.95),
    )


def _odds(choice: _Choice, wearer: Wearer, darkness: float) -> float:
    odds = wearer.maleness**2 * choice.for_men + (1 - wearer.maleness) ** 2 * choice.for_women
    odds *= 2.5 * darkness**2 if choice.cut.curl in (_SMALL_COILS, _COILS, _LONG_COILS) else 1
    # Where long hair is taken away, the shoulders under it can only be guessed.
    bared = max(wearer.reach - max(2 * choice.cut.fall, 0.35), 0)
    return odds * float(np.exp(-12 * (1 - 0.8 * wearer.maleness) * min(bared, 0.3)))
