"""The pages' figures for a notebook, which imports them from `manifold_explorer.notebook`."""
