"""What a model may be used for."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from streamdeid.core.wording import listing


@dataclass(frozen=True)
class Terms:
    text: str
    allows_commercial_use: bool | None  # None where only the user knows

    @classmethod
    def stated(cls, text: str) -> "Terms":
        """From a pack's own words."""
        return cls(text, False if "non-commercial" in text.lower() else None)

    def describe(self, role: str, model: str) -> dict[str, object]:
        """An entry in a report's `terms`."""
        return {"role": role, "model": model, "terms": self.text, "commercial_use": self.allows_commercial_use}


OWN_WEIGHTS = Terms("CC BY-NC-SA 4.0, non-commercial research only", allows_commercial_use=False)
USERS_OWN = Terms("your own file, whose terms are yours to check", allows_commercial_use=None)


def each_once(entries: Iterable[dict[str, object]]) -> list[dict[str, object]]:
    return list({(entry["role"], entry["model"]): entry for entry in entries}.values())


def terms_in_words(entries: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    """From a report's `terms`. Models with the same terms share a line."""
    models: dict[str, list[str]] = {}
    for entry in entries:
        role = "face detector" if entry["role"] == "detector" else entry["role"].replace("_", " ")
        models.setdefault(entry["terms"].rstrip("."), []).append(f"the {entry['model']} {role}")
    for terms, names in models.items():
        yield f"Terms of {listing(names)}: {terms}."
