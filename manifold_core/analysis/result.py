"""`Analysis`: what `analyse` and `load_analysis` give."""

import numbers
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from manifold_core.analysis import files, findings
from manifold_core.analysis.attribution import Attribution
from manifold_core.analysis.clusters import NOISE, contrasts
from manifold_core.analysis.record import AnalysisChoices, Fit, RowScores
from manifold_core.data import Table
from manifold_core.threads import lazy, serial_libraries

Rows: TypeAlias = Table | pd.DataFrame | ArrayLike

FALSE_ALARM_RATE = 0.01
RATE_RANGE = (0.0001, 0.25)
MAX_EXPLAINED = 1000
MAX_CLASSES = 30


@dataclass(frozen=True, eq=False)
class Analysis:
    """A table's clusters, density and outliers. `print` it to read what was found.

    Attributes
    ----------
    table : the source's ids, labels and chosen columns
    index : the index of `rows`
    fit : the fitted numbers
    """

    table: Table = field(repr=False)
    index: pd.Index = field(repr=False)
    fit: Fit = field(repr=False)
    scores: RowScores = field(repr=False)
    false_alarm_rate: float = FALSE_ALARM_RATE

    def __post_init__(self) -> None:
        check_rate(self.false_alarm_rate)

    def __str__(self) -> str:
        return "\n".join(f"{topic}: {text}" for topic, text in self.summary.items())

    @property
    def title(self) -> str:
        return self.table.facts.title or self.table.name

    @property
    def columns(self) -> tuple[str, ...]:
        """The chosen columns."""
        return self.fit.projection.names.chosen

    @property
    def choices(self) -> AnalysisChoices:
        return self.fit.choices

    @property
    def threshold(self) -> float:
        """The outlier score above which a row is flagged."""
        return self.fit.detector.threshold(self.false_alarm_rate)

    @lazy
    def summary(self) -> dict[str, str]:
        """What was found and why, in sentences, by topic."""
        return findings.summary(self)

    @lazy
    def rows(self) -> pd.DataFrame:
        """A line for each complete row: see `score`."""
        return self.results(self.table, self.scores).set_axis(self.index)

    def score(self, new_rows: Rows) -> pd.DataFrame:
        """A line for each new row that has a value in every chosen column, under its own index.

        Columns are matched by name, or an array's by position, and are in the table's own units.

        Returns
        -------
        DataFrame
            `cluster`, from 1 or −1 for none; `log_density` of all the chosen columns; `outlier`;
            `outlier_score`; its `percentile` among held-out rows; and the `responsible_columns`
            of the 1,000 most extreme outliers.
        """
        table, scores = self.match_and_score(new_rows)
        return self.results(table, scores).set_axis(own_index(new_rows, table))

    @serial_libraries()
    def match_and_score(self, new_rows: Rows) -> tuple[Table, RowScores]:
        """The part of `score` that does not depend on the false-alarm rate."""
        table = self.fit.projection.names.new_rows(new_rows)
        return table, self.fit.scores(self.fit.projection.scaled(table.features))

    def results(self, table: Table, scores: RowScores, limit: int = MAX_EXPLAINED) -> pd.DataFrame:
        """The rest of `score`, indexed like `table.features`, with `limit` outliers explained."""
        found = pd.DataFrame(
            {
                "cluster": scores.cluster,
                "log_density": np.nan if scores.log_density is None else scores.log_density,
                "outlier": scores.outlier_score > self.threshold,
                "outlier_score": scores.outlier_score,
                "percentile": self.fit.detector.percentile(scores.outlier_score),
            },
            table.features.index,
        )
        reasons = self.reasons(table, scores, limit)["column"].groupby(level=0).agg("; ".join)
        return found.assign(responsible_columns=reasons.reindex(found.index, fill_value=""))

    @serial_libraries()
    def reasons(self, table: Table, scores: RowScores, limit: int) -> pd.DataFrame:
        """For the `limit` most extreme outliers, each responsible `column`, its `value`, and the
        value `expected` from similar rows. The index is that of `table.features`."""
        order = scores.above(self.threshold)[:limit]
        projection, attribution = self.fit.projection, Attribution(self.fit.detector)
        values = table.features.iloc[order][list(self.columns)]
        scaled = projection.scaled(values)
        lines = [
            (row, self.columns[j], values.iat[i, j], z * projection.scale[j] + projection.centre[j])
            for i, row in enumerate(values.index)
            for j, z in attribution.explain(scaled[i]).items()
        ]
        return pd.DataFrame(lines, columns=["row", "column", "value", "expected"]).set_index("row")

    def with_false_alarm_rate(self, rate: float) -> Self:
        """The same analysis with another threshold. Nothing is fitted again."""
        return self if rate == self.false_alarm_rate else replace(self, false_alarm_rate=rate)

    @lazy
    def outliers(self) -> pd.DataFrame:
        """The flagged `rows`, the most extreme first, with their values."""
        flagged = self.rows["outlier"].to_numpy()
        values = self._values[flagged].rename(
            columns=lambda name: f"{name} (source)" if name in self.rows else name
        )
        found = pd.concat([self.rows[flagged].set_axis(values.index), values], axis=1)
        found.index = self.index[flagged]
        return found.sort_values("outlier_score", ascending=False, kind="stable")

    @lazy
    def clusters(self) -> pd.DataFrame:
        """Each cluster's `size`, `share`, `stability`, and what `sets_apart` it from the rest."""
        sizes = pd.Series(self.scores.cluster).value_counts()
        sizes = sizes.reindex(self.contrasts.index, fill_value=0)
        return pd.DataFrame(
            {
                "size": sizes,
                "share": sizes / len(self.index),
                "stability": np.nan if self.fit.stability is None else self.fit.stability,
                "sets_apart": [self._sets_apart(cluster) for cluster in sizes.index],
            }
        )

    def profiles(self, quantile: float = 0.5) -> pd.DataFrame:
        """Each cluster's median, or other quantile, of each column in its own unit."""
        found = self._values.groupby(self.scores.cluster).quantile(quantile)
        return found.reindex(self.contrasts.index)

    @lazy
    def contrasts(self) -> pd.DataFrame:
        """For each cluster and column, the chance that a member exceeds a row outside it."""
        return contrasts(self._values, self.scores.cluster, self.fit.clusters.count)

    def cross_table(self, label: str | None = None) -> pd.DataFrame:
        """Rows counted by class and cluster, for a column of labels: by default the first.

        Beyond the 30 commonest, classes are counted together.
        """
        names = self.table.names("label")
        label = next(iter(names), None) if label is None else label
        if label not in names:
            raise ValueError(f"The label must be one of {names}; got {label!r}.")
        classes = self.table.metadata[label].astype(object)
        is_listed = classes.isin(classes.value_counts().index[:MAX_CLASSES]) | classes.isna()
        classes = classes.map(findings.as_text, na_action="ignore").where(is_listed, "(others)")
        found = pd.crosstab(classes.fillna("(missing)").to_numpy(), self.scores.cluster)
        found = found[sorted(found.columns, key=lambda cluster: cluster == NOISE)]
        return found.rename_axis(index=label, columns="cluster")

    def to_bytes(self) -> bytes:
        """The content of the file that `save` writes."""
        return files.pack(self.table, self.index, self.fit, self.scores, self.false_alarm_rate)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file for `load_analysis`. It holds `table`, and so the data itself."""
        files.write_whole(Path(path), self.to_bytes())

    @lazy
    def _values(self) -> pd.DataFrame:
        return self.table.features[list(self.columns)]

    def _sets_apart(self, cluster: int) -> str:
        inside = self.scores.cluster == cluster
        return findings.sets_apart(self.contrasts.loc[cluster], self._values, inside)


def load_analysis(source: str | os.PathLike[str] | bytes) -> Analysis:
    """Open a file from `Analysis.save` or the dashboard, given its path or its content.

    Raises ValueError if it is damaged, too large, of another kind, or from a later release.
    """
    return Analysis(*files.unpack(source if isinstance(source, bytes) else Path(source)))


def check_rate(rate: object) -> None:
    """Refuse a false-alarm rate that is not a share within `RATE_RANGE`."""
    low, high = RATE_RANGE
    if not (isinstance(rate, numbers.Real) and low <= float(rate) <= high):
        raise ValueError(f"false_alarm_rate must be from {low} to {high}; got {rate!r}.")


def own_index(rows: Rows, table: Table) -> pd.Index:
    """What the caller knows the complete rows of `table` by."""
    return rows.index[table.complete] if isinstance(rows, pd.DataFrame) else table.features.index
