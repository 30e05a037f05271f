"""Train what `--region head` needs: the network that finds the real head, and the mean ear."""
