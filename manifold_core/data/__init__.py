"""Reading tables, preparing them, and the example data sets."""
