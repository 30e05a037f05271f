"""The flags of each command. Nothing here may import a heavy library, so that `--help` is instant."""
