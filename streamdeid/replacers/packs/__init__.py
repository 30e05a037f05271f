"""Packs: a generator, and the criteria that its latents are optimised for."""
