"""Tell an upgrade of the built-in weights from a change of models. Like new code, it leaves finished files alone."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from streamdeid.downloads.hub import sha256_of
from streamdeid.release.recipe import changed_settings, make_recipe
from streamdeid.settings import Settings
from streamdeid.vision.weights import WEIGHTS

# How the SHA-256 of each file that a release has shipped begins. Add to it before retraining released weights.
_RELEASED = (
    *("00767bf69ed40de2", "fdc010a1213136ef", "cb0ebc9817e43b86", "aa528b4719d0a2a1", "aab1eb642f078392"),
    *("b28e73b45b7e039b", "b419d70db4b528e9", "ab03a4a4bb6079ad", "fd152b6ece578383", "a3a3270a1a137f02"),
)


def before_an_upgrade(recipes: Mapping[str, dict[str, Any]], settings: Settings, models: dict[str, str]) -> set[str]:
    """The digests of the recipes that differ from this run's only in which release their built-in weights are from."""
    digest, recipe = make_recipe(settings, models)
    return {
        earlier_digest
        for earlier_digest, earlier in recipes.items()
        if earlier_digest != digest
        and _choices(earlier["models"], _RELEASED + _built_in()) == _choices(models, _built_in())
        and not changed_settings(earlier, recipe)
        and make_recipe(settings, earlier["models"])[0] == earlier_digest  # also the seed and the photos
    }


def _choices(models: dict[str, str], built_in: tuple[str, ...]) -> set[str]:
    """A built-in file stands only for its role, as in "pack"."""
    return {name.partition("/")[0] if sha256.startswith(built_in) else sha256 for name, sha256 in models.items()}


@cache
def _built_in() -> tuple[str, ...]:
    return tuple(sha256_of(path) for path in WEIGHTS.rglob("*") if path.is_file())
