"""The simpler models that ours are compared with."""
