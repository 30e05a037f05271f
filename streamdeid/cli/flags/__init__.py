"""The flags of each command. Nothing here may import torch, OpenCV or NumPy, so that `--help` is quick."""
