"""One call from a table to its clusters, density and outliers, and a file to keep them in."""
