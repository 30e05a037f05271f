"""The CPP-DeID optimiser and its warm start."""
