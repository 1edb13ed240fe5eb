"""The numbers behind the Embedding page's plots, and scripts that reproduce them."""

from dataclasses import asdict
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd

from manifold_core.arrays import Floats
from manifold_core.backend.embeddings.embedding import coordinate_names, held_out_rows, place
from manifold_core.backend.embeddings.embedding_paths import N_STEPS, in_own_units

from ..common.export import offer, python, rows_table
from ..common.settings import View
from ..figures.embedding_paths import PATH_NAMES
from ..shared.data import current_data, data_script, data_spec
from . import fitted, paths, studies
from .settings import NEW_ROWS, finished_fit, recipe


def _coordinates(means: Floats, covariances: Floats) -> pd.DataFrame:
    d = means.shape[1]
    numbers = pd.DataFrame(means, columns=coordinate_names(d))
    for r, s in combinations_with_replacement(range(d), 2):
        numbers[f"relative covariance {r + 1},{s + 1}"] = covariances[:, r, s]
    return numbers


def embedding_table(view: View) -> pd.DataFrame:
    model, data = finished_fit(view).model, current_data(view)
    results = _coordinates(model.embedding_, model.embedding_covariances_)
    results["in the graph"] = results.index.isin(model.fitted_rows_)
    return rows_table(data, results, columns=list(data.metadata))


def new_rows_table(view: View) -> pd.DataFrame:
    if not view[NEW_ROWS]:
        raise ValueError("Place some new rows first.")
    new = place(data_spec(view), finished_fit(view).model, view[NEW_ROWS])
    results = _coordinates(new.embedding, new.covariances)
    return rows_table(new.data, results, columns=list(new.data.metadata))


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
            "short-circuit score": np.r_[np.full(len(pruned), np.nan), result.model.suspicion_],
        }
    )


def bounds_table(view: View) -> pd.DataFrame:
    result = finished_fit(view)
    before, after = result.edits.full_runs if result.edits else (None, None)
    runs = {"ELBO": result.model, "full run before edits": before, "full run after edits": after}
    table = pd.DataFrame({name: pd.Series(m.lower_bounds_) for name, m in runs.items() if m})
    return table.set_axis(table.index + 1).reset_index(names="iteration")


def paths_table(view: View) -> pd.DataFrame:
    found, data = paths.current_paths(view), current_data(view)
    start, end = data.row_ids.iloc[list(found.ends)]
    names = [*coordinate_names(found.points.shape[2]), *data.columns]
    values = np.concatenate([found.points, in_own_units(data_spec(view), found)], axis=2)
    tables = []
    for name, length, path in zip(PATH_NAMES, found.lengths, values, strict=True):
        about = {"path": name, "A": start, "B": end, "length": length, "t": found.fractions}
        tables.append(pd.concat([pd.DataFrame(about), pd.DataFrame(path, columns=names)], axis=1))
    return pd.concat(tables, ignore_index=True)


def sweep_table(view: View) -> pd.DataFrame:
    if not (trials := studies.trials(view)):
        raise ValueError("No fit has ended yet.")
    return pd.DataFrame(trials).rename(columns={"bound": "ELBO", "gain": "over the null model"})


def scores_table(view: View) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "method": entry.attempt.method,
            **(asdict(entry.scores) if entry.scores else {}),
            "1-NN label": studies.label_name(view),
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
    labels = [name for name in [studies.label_name(view)] if name]
    return rows_table(data, pd.DataFrame(numbers), entries[0].rows, labels)


def _entries(view: View) -> list[studies.MethodResult]:
    if not (entries := studies.entries(view)):
        raise ValueError("No method has finished yet.")
    return entries


def fit_script(view: View) -> str:
    asked, held_out = recipe(view), held_out_rows(data_spec(view))
    edited = finished_fit(view) if asked != asked.unedited else None
    added, removed = (edited.added, edited.removed) if edited else ((), ())
    edits = "add=$added, remove=$removed, early_stopping=model.stopped_early_"
    arguments = ", ".join(f"{name}=${name}" for name in asked.keywords)
    lines = [
        "from manifold_core import LLLVM\n",
        "Y = data.all_columns",
        f"model = LLLVM({arguments})",
        "model.fit(Y, hold_out=$held_out)" if len(held_out) else "model.fit(Y)",
        *[f"model = model.refit(Y, {edits})"] * bool(added or removed),
        "print(model.lower_bound_, model.embedding_)",
    ]
    values = {"held_out": held_out, "added": added, "removed": removed}
    return data_script(view) + python("\n".join(lines), **asked.keywords, **values)


def paths_script(view: View) -> str:
    source = """
        import numpy as np

        def evenly_spaced(nodes):
            along = np.r_[0, np.linalg.norm(np.diff(nodes, axis=0), axis=1).cumsum()]
            stops = np.linspace(0, along[-1], $count)
            return np.column_stack([np.interp(stops, along, axis) for axis in nodes.T])

        a, b = ends = model.embedding_[$ends]
        geodesic = model.metric_.geodesics([a], [b])
        paths = [evenly_spaced(geodesic.points[0]), evenly_spaced(ends)]
        decoded = [model.inverse_transform(path) * data.scale + data.centre for path in paths]
        print(geodesic.length, model.metric_.straight_length([a], [b]), *decoded, sep="\\n")
        """
    ends = list(paths.current_paths(view).ends)
    return fit_script(view) + python(source, ends=ends, count=N_STEPS + 1)


def sweep_script(view: View) -> str:
    return fit_script(view) + python("""
        from manifold_core.lllvm import sweep

        trials = list(sweep(model, Y))
        print(*trials, sep="\\n")
        """)


def comparison_script(view: View) -> str:
    return fit_script(view) + python(
        """
        from manifold_core.baselines.embeddings import embed_with_all
        from manifold_core.baselines.scores import score_embedding

        rows = model.fitted_rows_
        labels = data.column($label) if $label else None
        known = [None if c is None else c.iloc[rows] for c in (labels, data.true_coordinates)]
        embeddings = {"LL-LVM": model.embedding_[rows]}
        for attempt in embed_with_all(Y[rows], model.n_components, model.n_neighbors):
            if not attempt.failure:
                embeddings[attempt.method] = attempt.embedding
        scores = {name: score_embedding(Y[rows], x, *known) for name, x in embeddings.items()}
        print(*scores.items(), sep="\\n")
        """,
        label=studies.label_name(view),
    )


_EMBEDDING = {"Embedding with uncertainty": embedding_table, "New rows": new_rows_table}
offer(fitted.LATENT.name, tables=_EMBEDDING, script=fit_script)
offer(fitted.DATA.name, tables={"Edges": edges_table}, script=fit_script)
offer(fitted.BOUND.name, tables={"ELBO": bounds_table}, script=fit_script)
offer(fitted.IMAGES.name, script=fit_script)
for _plot in (paths.LATENT, paths.DATA, paths.DECODED):
    offer(_plot.name, tables={"Both paths, decoded": paths_table}, script=paths_script)
for _plot in (studies.BY_NEIGHBOURS, studies.BY_DIMENSION):
    offer(_plot.name, tables={"ELBO of each fit": sweep_table}, script=sweep_script)
offer(
    studies.GRID.name,
    tables={"Scores": scores_table, "Coordinates by each method": methods_table},
    script=comparison_script,
)
