"""The tables and the script that the Analysis page's plots offer."""

import pandas as pd

from manifold_core.backend.analyses import StoredKey

from ..common.export import beside_source, comment, python
from ..common.settings import View
from ..shared.data import data_script
from .settings import CLUSTERS, LABEL, NEW_ROWS, SCORING, adopted, ready, source


def rows_table(view: View) -> pd.DataFrame:
    analysis = ready(view)
    table, results = analysis.table, analysis.results(analysis.table, analysis.scores)
    return beside_source(table, results, [*table.names("label"), *analysis.columns])


def new_rows_table(view: View) -> pd.DataFrame:
    if not view[NEW_ROWS]:
        raise ValueError("Choose a file with “Score new rows…” first.")
    analysis, new = ready(view), SCORING.result(view)
    if new is None:
        raise ValueError("The new rows are not scored yet.")
    return beside_source(new[0], analysis.results(*new), list(new[0].frame.columns))


def clusters_table(view: View) -> pd.DataFrame:
    analysis = ready(view)
    return pd.concat(
        [analysis.clusters, analysis.profiles().add_suffix(" (median)")], axis=1
    ).reset_index()


def cross_table(view: View) -> pd.DataFrame:
    if not view[LABEL]:
        raise ValueError("This table has no column of labels.")
    return (
        ready(view)
        .cross_table(view[LABEL])
        .add_prefix("cluster ")
        .reset_index(allow_duplicates=True)
    )


def script(view: View) -> str:
    analysis = ready(view)
    if isinstance(source(view), StoredKey):
        lines = "from manifold_core import load_analysis\n\n"
        lines += comment("Download the analysis file, and give its name here.")
        lines += 'analysis = load_analysis("saved.analysis")\n'
    else:
        chosen = {s.name: s.format(value) for s, value in adopted(view, analysis).items()}
        count = view[CLUSTERS]
        lines = "from manifold_core import analyse\n" + data_script(View(view.address | chosen))
        lines += python(
            "analysis = analyse(data, n_clusters=$count, false_alarm_rate=$rate)",
            count=count if count == "auto" else int(count),
            rate=analysis.false_alarm_rate,
        )
    return lines + "print(analysis)\nprint(analysis.clusters)\nprint(analysis.outliers)\n"


TABLES = {
    "Rows": rows_table,
    "Clusters": clusters_table,
    "Cross-table": cross_table,
    "New rows": new_rows_table,
}
