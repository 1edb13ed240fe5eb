"""How finely the solvers work."""

from math import inf
from typing import NamedTuple


class GridResolution(NamedTuple):
    """How fine a grid for the eikonal equation is."""

    cell: float  # over the data, in σ
    min_cells: float  # across the data, however large σ is
    max_nodes: float  # on one axis, however small σ is
    growth: float  # of the cell, for each unit of distance from the source or the data
    first_share: float  # shrinks the first cells, whose error is the largest in the directions
    reach: float = inf  # from the source, in σ; further out, all cells grow faster


class Discretisation(NamedTuple):
    """The grid of a chart, and the nodes and routes of a relaxed curve."""

    resolution: GridResolution
    fineness: float  # segments for each unit of a curve's detail
    probes: int = 0  # relaxed curves that correct a chart's directions
    alternatives: int = 0  # further routes to relax for each pair, where they nearly tie
    tolerance: float = 1e-5  # the share of a curve's length that a further step may still save

    def within(self, reach: float) -> "Discretisation":
        """The same, for when only points within `reach` of the source matter."""
        return self._replace(resolution=self.resolution._replace(reach=reach))


# For normal coordinates, of which a fit needs very many. With so few nodes, a tighter tolerance
# would be below their own error, and only keep curves from converging.
ROUGH = Discretisation(GridResolution(0.6, 20.0, 150.0, 0.3, 0.1), 1.0, tolerance=1e-4)
FAIR = Discretisation(GridResolution(0.33, 40.0, 260.0, 0.2, 0.1), 1.0, tolerance=1e-4)
FINE = Discretisation(GridResolution(0.2, 70.0, 520.0, 0.11, 0.03), 1.8, probes=120)
# For distances within 0.5%, for initial velocities, and for distances within 2%:
STANDARD = FINE._replace(fineness=2.2, alternatives=2)
PRECISE = STANDARD._replace(fineness=4.4)
QUICK = Discretisation(GridResolution(0.4, 50.0, 360.0, 0.15, 1.0), 0.8, tolerance=3e-4)
