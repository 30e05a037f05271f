"""Anonymise files and folders."""

from streamdeid.job.run import anonymise

__all__ = ["anonymise"]
