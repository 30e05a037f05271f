"""Models that do not ship in the package: where each comes from, and how it is found and checked."""
