"""Plotly figures, a progress bar and the dashboard, each in one call. Dash is not imported."""

from .pages.notebook.dashboard import Dashboard, open_dashboard
from .pages.notebook.metrics import plot_geodesics, plot_metric, plot_profile
from .pages.notebook.models import plot_density, plot_embedding, plot_likelihood
from .pages.notebook.progress import progress_bar

__all__ = [
    "Dashboard",
    "open_dashboard",
    "plot_density",
    "plot_embedding",
    "plot_geodesics",
    "plot_likelihood",
    "plot_metric",
    "plot_profile",
    "progress_bar",
]
