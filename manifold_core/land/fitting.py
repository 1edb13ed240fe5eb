"""A whole fit on one metric: rank several starts roughly, run EM on the best, and normalise."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from manifold_core.land.component import FitProblem
from manifold_core.land.density import MixtureDensity, normalise
from manifold_core.land.em import MixtureFit
from manifold_core.land.initialisation import Start, cold_starts, warm_start
from manifold_core.threads import map_on_cores

Progress = Callable[[float, str], None]

_RANKING_ITERATIONS, _FINALIST_ITERATIONS = 4, 2


def initialise(
    problem: FitProblem, n_components: int, starts: Sequence[Start] = (), cold: bool = True
) -> list[MixtureFit]:
    """The most promising mixtures, best first, from `starts` and, if asked, from `cold` ones."""
    problem.data.check_size(n_components)
    problem = replace(problem, stage=problem.options.initial)
    mixtures = [warm_start(problem, start) for start in starts]
    if cold or not starts:
        mixtures += cold_starts(problem, n_components)
    if len(mixtures) > 1:
        map_on_cores(lambda mixture: mixture.run(_RANKING_ITERATIONS, move_means=False), mixtures)
    mixtures.sort(key=lambda mixture: -mixture.objective)
    return mixtures[: problem.options.n_finalists]


def search_means(
    finalists: list[MixtureFit], max_iter: int = 1000, progress: Progress | None = None
) -> MixtureFit:
    """Move every finalist's means a little, and then the best one's until they converge."""
    if len(finalists) > 1:
        map_on_cores(lambda mixture: mixture.run(_FINALIST_ITERATIONS, move_means=True), finalists)
    problem = finalists[0].problem
    if problem.stage != problem.options.search:
        # A search exploits the errors of a rough stage, so the ranking is repeated without them.
        finer = replace(problem, stage=problem.options.search)
        finalists = map_on_cores(lambda rough: warm_start(finer, Start.at(rough)), finalists)
    best = max(finalists, key=lambda mixture: mixture.objective)

    def report(iteration: int) -> None:
        if progress is not None:
            progress(0.3 + 0.6 * iteration / (iteration + 5), "Moving the means")

    best.run(min(max_iter, problem.options.max_iter), move_means=True, report=report)
    return best


def finish(searched: MixtureFit) -> tuple[MixtureFit, MixtureDensity]:
    """Fit Σ and the weights at the means found, at the final stage, and normalise."""
    options = searched.problem.options
    final, mixture = replace(searched.problem, stage=options.final), searched
    if searched.problem.stage != final.stage:
        mixture = warm_start(final, Start.at(searched))
    mixture.run(options.max_final_iter, move_means=False)
    return mixture, normalise(mixture)
