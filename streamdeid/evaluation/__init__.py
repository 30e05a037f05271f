"""Proof: audit any tool's output, and repeat the paper's experiments."""
