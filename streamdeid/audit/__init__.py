"""Look for what is still exposed in an anonymised file or folder."""
