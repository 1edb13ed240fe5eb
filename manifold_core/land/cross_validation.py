"""Cross-validation of LAND mixtures over many settings, each warm-starting its neighbours."""

from collections.abc import MutableMapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from manifold_core.arrays import Floats
from manifold_core.folds import Folds, HeldOut, split, standard_error
from manifold_core.land.density import MixtureDensity
from manifold_core.land.em import MixtureFit, marginalise
from manifold_core.land.fitting import finish, initialise, search_means
from manifold_core.land.initialisation import Start
from manifold_core.land.options import Quality
from manifold_core.land.setting import Method, ModelSetting
from manifold_core.land.training import TrainingSet
from manifold_core.threads import map_on_cores

_CHECK_ROWS = 150
_SMALL_ERROR, _CONTENDING = 0.015, 0.05  # in the mean log-likelihood


@dataclass(frozen=True)
class FoldScore:
    """One setting on one fold."""

    start: Start  # where the fit ended
    held_out: Floats  # the log density of each test row
    solver_errors: Floats  # how much each changes with the discretisation, if that was measured
    normaliser_error: float  # relative
    diagnostics: dict[str, float] = field(default_factory=dict)  # see `training_diagnostics`


Checkpoint = MutableMapping[str, list[FoldScore]]


class CrossValidation:
    """Scores settings on fixed folds. Each fold's metric sees its training rows alone."""

    def __init__(
        self,
        X: Floats,
        folds: Folds,
        method: Method,
        with_diagnostics: bool = False,
        checkpoint: Checkpoint | None = None,
    ) -> None:
        self.X, self._method, self._with_diagnostics = X, method, with_diagnostics
        self.scores: dict[ModelSetting, list[FoldScore]] = {}
        self._folds = split(X, folds)
        self.n_rows = len(np.unique(np.concatenate([np.r_[pair] for pair in self._folds])))
        self._training_sets: dict[int, TrainingSet] = {}
        self._checkpoint = {} if checkpoint is None else checkpoint

    def score(
        self,
        setting: ModelSetting,
        quality: Quality,
        starts: Sequence[ModelSetting] = (),
        cold: bool = True,
    ) -> HeldOut:
        """Fit `setting` on each fold, from the fits at `starts` and, if asked, from `cold` ones.

        If it was scored before and is not among `starts`, a fold keeps its fit unless one of
        those does better on the training rows.
        """
        settings = [each.describe() for each in (setting, *starts)]
        key = repr([quality, cold, setting in self.scores, *settings])
        scores = self._checkpoint.get(key)
        if scores is None:
            scores = self._checkpoint[key] = map_on_cores(
                lambda fold: self._score_fold(fold, setting, quality, starts, cold),
                range(len(self._folds)),
            )
        self.scores[setting] = scores
        return self.held_out(setting)

    def held_out(self, setting: ModelSetting) -> HeldOut:
        """The scores of a setting that has been scored."""
        scores = self.scores[setting]
        solver = np.concatenate([score.solver_errors for score in scores])
        errors = [np.linalg.norm([score.normaliser_error for score in scores]) / len(scores)]
        if len(solver) > 1:
            # The folds' errors are independent, so those not measured would partly cancel these.
            share = len(solver) / sum(len(score.held_out) for score in scores)
            errors.append(np.sqrt(share) * np.hypot(solver.mean(), standard_error(solver)))
        return HeldOut(
            np.concatenate([test for _, test in self._folds]),
            np.concatenate([score.held_out for score in scores]),
            float(np.linalg.norm(errors)),
        )

    def nearest(self, setting: ModelSetting, count: int = 1) -> list[ModelSetting]:
        """The scored settings with the same K and family that are most like `setting`."""

        def distance(other: ModelSetting) -> float:
            ratios = np.abs(np.log([other.sigma / setting.sigma, other.rho / setting.rho]))
            return round(float(ratios @ [1, 0.25]), 6)  # so that rounding errors break no ties

        alike = [other for other in self.scores if other[:2] == setting[:2] and other != setting]
        return sorted(alike, key=distance)[:count]

    def _score_fold(
        self,
        fold: int,
        setting: ModelSetting,
        quality: Quality,
        starts: Sequence[ModelSetting],
        cold: bool,
    ) -> FoldScore:
        train, test = self._folds[fold]
        if fold not in self._training_sets:
            self._training_sets[fold] = self._method.training_set(self.X[train], setting.metric)
        data = self._training_sets[fold]
        metric = setting.learn(data.cloud, len(train) / len(self.X))
        problem = self._method.problem(data, metric, setting.n_components, quality)
        warm = [self.scores[other][fold].start for other in starts]
        finalists = initialise(problem, setting.n_components, warm, cold)
        is_rival = setting in self.scores and setting not in starts
        earlier = self.scores[setting][fold] if is_rival else None
        # Cold starts are rough, so they are judged only once their means have moved.
        if earlier and not cold and finalists[0].objective <= earlier.start.objective:
            return earlier
        searched = search_means(finalists)
        if earlier and searched.objective <= earlier.start.objective:
            return earlier

        mixture, density = finish(searched)
        held_out, changes = density.evaluate(self.X[test]).log_density, np.empty(0)
        # Measuring the error costs as much as the fit. Far behind the best, one fold is enough.
        best = max((each[fold].held_out.mean() for each in self.scores.values()), default=-np.inf)
        is_checked = fold == 0 or held_out.mean() > best - _CONTENDING
        for check in problem.options.checks if is_checked else ():
            other = density.rediscretised(check, data.points[:_CHECK_ROWS])
            changes = held_out - other.evaluate(self.X[test]).log_density
            # A coarser solver is cheap, and tends to overstate the error.
            if np.hypot(changes.mean(), changes.std() / np.sqrt(len(test))) < _SMALL_ERROR:
                break
        diagnostics = training_diagnostics(mixture, density) if self._with_diagnostics else {}
        return FoldScore(Start.at(searched), held_out, changes, density.integral_error, diagnostics)


def training_diagnostics(mixture: MixtureFit, density: MixtureDensity) -> dict[str, float]:
    """Means over the fitted rows: the `train` log-likelihood, its straight-line `bound` (Eq. 11),
    the `bounded_share` that needed it, and the `naive` one under the metric's volume (Eq. 9)."""
    problem, points = mixture.problem, mixture.problem.points
    found = density.evaluate(points, [component.logs for component in mixture.components])
    bounds = np.array([part.lower_bound(points) for part in density.components])
    riemannian = np.log([[component.riemannian_normaliser()] for component in mixture.components])
    values: dict[str, np.ndarray] = {
        "train": found.log_density,
        "bound": density.mix(bounds, points)[0],
        "bounded_share": found.bounded,
        "naive": marginalise(-(found.mahalanobis**2) / 2 - riemannian, density.weights)[0],
    }
    means = {name: np.average(value, weights=problem.counts) for name, value in values.items()}
    # Under the metric's volume there is no background, so its rows do not count there.
    means["naive"] = np.average(values["naive"], weights=problem.counts * (1 - found.background))
    return {name: float(mean) for name, mean in means.items()}
