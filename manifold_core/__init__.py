"""Learned metrics, LAND densities and LL-LVM embeddings: arrays in, typed results out."""
