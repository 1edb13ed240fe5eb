"""In 2-D, one solution of the eikonal equation gives the paths from a source to every point."""
