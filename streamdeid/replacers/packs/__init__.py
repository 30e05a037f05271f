"""Packs: a generator, and the criteria that steer it."""
