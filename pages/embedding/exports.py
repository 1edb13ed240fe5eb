"""The numbers behind the Embedding page's plots, and scripts that reproduce them."""

from dataclasses import asdict
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd

from manifold_core.arrays import Floats
from manifold_core.backend.embedding import coordinate_names, held_out_rows, place

from ..common.data import current_data, data_script, data_spec
from ..common.export import offer, python
from ..common.settings import View
from . import fitted, studies
from .settings import NEW_ROWS, finished_fit, recipe


def _coordinates(
    ids: pd.Series, metadata: pd.DataFrame, means: Floats, covariances: Floats
) -> pd.DataFrame:
    d = means.shape[1]
    numbers = pd.DataFrame(means, index=ids.index, columns=coordinate_names(d))
    for r, s in combinations_with_replacement(range(d), 2):
        numbers[f"relative covariance {r + 1},{s + 1}"] = covariances[:, r, s]
    return pd.concat([ids, numbers, metadata.drop(columns=ids.name, errors="ignore")], axis=1)


def embedding_table(view: View) -> pd.DataFrame:
    model, data = finished_fit(view).model, current_data(view)
    table = _coordinates(
        data.row_ids, data.metadata, model.embedding_, model.embedding_covariances_
    )
    is_fitted = np.isin(np.arange(len(table)), model.fitted_rows_)
    table.insert(table.shape[1], "in the graph", is_fitted, allow_duplicates=True)
    return table


def new_rows_table(view: View) -> pd.DataFrame:
    if not view[NEW_ROWS]:
        raise ValueError("Place some new rows first.")
    new = place(data_spec(view), finished_fit(view).model, view[NEW_ROWS])
    return _coordinates(new.ids, new.metadata, new.embedding, new.covariances)


def edges_table(view: View) -> pd.DataFrame:
    result, ids = finished_fit(view), current_data(view).row_ids.to_numpy()
    pruned, kept = result.pruned_edges, result.model.edges_
    first, second = np.vstack([pruned, kept]).T
    return pd.DataFrame(
        {
            "from": ids[first],
            "to": ids[second],
            "from point": first + 1,
            "to point": second + 1,
            "pruned": np.arange(len(first)) < len(pruned),
            "suspicion": np.r_[np.full(len(pruned), np.nan), result.model.suspicion_],
        }
    )


def bounds_table(view: View) -> pd.DataFrame:
    result = finished_fit(view)
    before, after = result.compared or (None, None)
    runs = {"lower bound": result.model, "before the edits": before, "after the edits": after}
    table = pd.DataFrame({name: pd.Series(m.lower_bounds_) for name, m in runs.items() if m})
    return table.set_axis(table.index + 1).reset_index(names="iteration")


def sweep_table(view: View) -> pd.DataFrame:
    if not (trials := studies.trials(view)):
        raise ValueError("No fit has ended yet.")
    return pd.DataFrame(trials)


def scores_table(view: View) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "method": entry.attempt.method,
            **(asdict(entry.scores) if entry.scores else {}),
            "seconds": entry.attempt.seconds,
            "failure": entry.attempt.failure,
        }
        for entry in _entries(view)
    )


def methods_table(view: View) -> pd.DataFrame:
    data, entries = current_data(view), _entries(view)
    numbers = {
        f"{entry.attempt.method} {number}": column
        for entry in entries
        if entry.attempt.embedding is not None
        for number, column in enumerate(entry.attempt.embedding.T, 1)
    }
    index = data.index[entries[0].rows]
    labels = [] if data.labels is None else [data.labels]
    return pd.concat([data.row_ids, pd.DataFrame(numbers, index), *labels], axis=1, join="inner")


def _entries(view: View) -> list[studies.MethodResult]:
    if not (entries := studies.entries(view)):
        raise ValueError("No method has finished yet.")
    return entries


def fit_script(view: View) -> str:
    asked, held_out = recipe(view), held_out_rows(data_spec(view))
    edits = "add=$added, remove=$removed, early_stopping=model.stopped_early_"
    arguments = ", ".join(f"{name}=${name}" for name in asked.keywords)
    lines = [
        "from manifold_core import LLLVM\n",
        "Y = data.all_columns",
        f"model = LLLVM({arguments})",
        "model.fit(Y, hold_out=$held_out)" if len(held_out) else "model.fit(Y)",
        *[f"model = model.refit(Y, {edits})"] * (asked != asked.unedited),
        "print(model.lower_bound_, model.embedding_)",
    ]
    values = {"held_out": held_out, "added": asked.added, "removed": asked.removed}
    return data_script(view) + python("\n".join(lines), **asked.keywords, **values)


def sweep_script(view: View) -> str:
    return fit_script(view) + python("""
        from manifold_core.lllvm import sweep

        trials = list(sweep(model, Y))
        print(*trials, sep="\\n")
        """)


def comparison_script(view: View) -> str:
    return fit_script(view) + python("""
        from manifold_core.baselines.embeddings import embed_with_all
        from manifold_core.baselines.scores import score_embedding

        rows = model.fitted_rows_
        known = [None if c is None else c.iloc[rows] for c in (data.labels, data.true_coordinates)]
        embeddings = {"LL-LVM": model.embedding_[rows]}
        for attempt in embed_with_all(Y[rows], model.n_components, model.n_neighbors):
            if not attempt.failure:
                embeddings[attempt.method] = attempt.embedding
        scores = {name: score_embedding(Y[rows], x, *known) for name, x in embeddings.items()}
        print(*scores.items(), sep="\\n")
        """)


_EMBEDDING = {"Embedding with uncertainty": embedding_table, "New rows": new_rows_table}
offer(fitted.LATENT.name, tables=_EMBEDDING, script=fit_script)
offer(fitted.DATA.name, tables={"Edges": edges_table}, script=fit_script)
offer(fitted.BOUND.name, tables={"Lower bound": bounds_table}, script=fit_script)
offer(fitted.IMAGES.name, script=fit_script)
for _plot in (studies.BY_NEIGHBOURS, studies.BY_DIMENSION):
    offer(_plot.name, tables={"Bounds and gains": sweep_table}, script=sweep_script)
offer(
    studies.GRID.name,
    tables={"Scores": scores_table, "Coordinates by each method": methods_table},
    script=comparison_script,
)
