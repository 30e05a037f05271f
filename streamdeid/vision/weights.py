"""Where the project's own networks are."""

from pathlib import Path

WEIGHTS = Path(__file__).parents[1] / "weights"
