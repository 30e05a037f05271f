"""One file for each choice of `--detector`, each with an `open_detector`."""
