"""Plotly figures, a progress bar and the dashboard, each in one call. Dash is not imported."""

from .pages.notebook.dashboard import Dashboard, open_dashboard
from .pages.notebook.progress import progress_bar

__all__ = [
    "Dashboard",
    "open_dashboard",
    "progress_bar",
]
