"""One file for each choice of `--people-detector`, each with an `open_detector`."""
