"""The five networks, in plain PyTorch.

Attribute names and the order in each Sequential are those of the public checkpoints, which load unchanged.
`width` is the channel count of a trunk's first layer. Every other count follows from it; the public files have 64.
"""
