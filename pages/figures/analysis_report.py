"""An `Analysis` as one HTML file that needs no network."""

from pathlib import Path

import jinja2
from plotly.offline import get_plotlyjs

from manifold_core.analysis import Analysis

from . import analysis_tables as tables
from .analysis import NewRows, profiles_figure, rows_figure, scores_figure

MAX_LISTED = 100

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"), autoescape=True
)


def analysis_report(analysis: Analysis, new: NewRows | None = None, title: str = "") -> str:
    """The verdict, assumptions, settings, figures and tables, with any `new` rows' scores."""
    figures = [rows_figure(analysis, new), profiles_figure(analysis), scores_figure(analysis)]
    return _TEMPLATES.get_template("report.html").render(
        title=title or analysis.title,
        source=analysis.title,
        summary=analysis.summary,
        notes=analysis.choices.notes,
        figures=figures,
        captions=tables.captions(analysis),
        clusters=tables.cluster_tables(analysis),
        outliers=tables.outlier_table(analysis, MAX_LISTED),
        new=new and tables.new_rows_table(analysis, *new, MAX_LISTED),
        diagnostics=tables.diagnostic_tables(analysis),
        library=get_plotlyjs(),
    )
