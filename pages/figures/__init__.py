"""Pure functions from results to plotly figures, as plain dictionaries."""
