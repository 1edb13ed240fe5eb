"""ROC AUC of the analysis's outlier score, beside scikit-learn's LOF and isolation forest.

`python -m benchmarks.outliers` prints a line for each table and task. Each class of at least ten
rows takes a turn as the outliers, with up to 1,000 rows of the other classes as the ordinary ones.

- In the table: outliers are added at 5% of the ordinary rows, and the fitted rows are ranked.
- New rows: 60% of the ordinary rows are fitted, and the rest are ranked with up to 200 outliers.

Every method has its defaults, and gets the same columns, scaled as `prepare` scales them. A table's
figure is the mean over its classes and three draws, and every table and task counts the same.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor

from benchmarks.harness import Row
from manifold_core.analysis.outliers import OutlierDetector
from manifold_core.arrays import Floats
from manifold_core.data import as_table, prepare, read_table

_UPLOADS = Path(__file__).parents[2] / "shared" / "data" / "uploads"
_LABELS = {
    "penguins.csv": "species",
    "ecoli.arff": "class",
    "winequality-red.csv": "quality",
    "pbmc_pca.csv": None,
}
_METHODS = ["Analysis", "LOF", "Isolation forest"]


def tables() -> Iterator[tuple[str, Floats, np.ndarray]]:
    """Each table's name, columns and classes."""
    for name in ("iris", "wine", "breast_cancer", "digits"):
        X, classes = getattr(datasets, f"load_{name}")(return_X_y=True)
        yield name, X, classes
    for name, label in _LABELS.items():
        if (_UPLOADS / name).is_file():
            table = read_table(_UPLOADS / name)
            classes = table.metadata[label or table.names("label")[0]]
            yield name, table.features.to_numpy(), classes.astype(str).to_numpy()


def scores(fitted: Floats, new: Floats | None, seed: int) -> tuple[list[Floats], float]:
    """Each method's scores of the `new` or else the fitted rows, and our threshold for 1%."""
    data = prepare(as_table(fitted))
    X = data.all_columns
    Y = X if new is None else data.transform_columns(new)
    detector = OutlierDetector.fit(X, data.scaling == "standardize")
    lof = LocalOutlierFactor(novelty=new is not None).fit(X)
    factors = lof.negative_outlier_factor_ if new is None else lof.score_samples(Y)
    forest = IsolationForest(random_state=seed).fit(X).score_samples(Y)
    return [detector.score(Y), -factors, -forest], detector.threshold(0.01)


def trials(X: Floats, classes: np.ndarray) -> Iterator[dict[str, float | str]]:
    names, counts = np.unique(classes, return_counts=True)
    for name in names[counts >= 10]:
        for seed in range(3):
            random = np.random.default_rng(seed)
            usual = random.permutation(X[classes != name])[:1000]
            odd = random.permutation(X[classes == name])[:200]
            fitted, held_out = np.split(usual, [int(0.6 * len(usual))])
            few = odd[: round(0.05 * len(usual))]
            for task, given, new, n_usual in [
                ("In the table", np.vstack([usual, few]), None, len(usual)),
                ("New rows", fitted, np.vstack([held_out, odd]), len(held_out)),
            ]:
                found, threshold = scores(given, new, seed)
                is_odd = np.arange(len(found[0])) >= n_usual
                areas = {m: roc_auc_score(is_odd, s) for m, s in zip(_METHODS, found, strict=True)}
                alarms = float((found[0][~is_odd] > threshold).mean())
                yield {"task": task, **areas, "False alarms": alarms}


def results() -> pd.DataFrame:
    found = {name: pd.DataFrame(trials(X, y)).groupby("task").mean() for name, X, y in tables()}
    table = pd.concat(found).swaplevel().sort_index(level=0, sort_remaining=False)
    for task, part in table.groupby(level=0):
        table.loc[(task, "mean"), :] = part.mean()
    table.loc[("Both", "mean"), :] = table.xs("mean", level=1).mean()
    return table


def rows() -> Iterator[Row]:
    for task, values in results().xs("mean", level=1).iterrows():
        note = "; ".join(f"{method} {value:.3f}" for method, value in values.items())
        yield Row(f"Mean AUC: {str(task).lower()}", note=note)


def main() -> None:
    table = results()
    print("| Task | Table | " + " | ".join(table.columns) + " |\n" + "| --- " * 6 + "|")
    for names, values in table.iterrows():
        print("| " + " | ".join([*names, *(f"{value:.3f}" for value in values)]) + " |")


if __name__ == "__main__":
    main()
