"""Anonymise files: pair inputs with outputs, and take each through the chain."""
