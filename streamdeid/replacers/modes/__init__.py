"""One file for each choice of `--mode`, each with an `open_replacer`."""
