"""The published experiments that the gallery rebuilds."""

from collections.abc import Callable
from typing import Any

from manifold_core.backend.storage.cache import Call

from ..common.settings import View
from ..embedding.studies import COMPARISON
from ..likelihood.settings import SWEEP
from ..shared.data import DATASET
from . import findings
from .curves import choice_exhibit
from .embeddings import EDGE_EXHIBIT, methods_exhibit, trials_call
from .lesson import Experiment


def _when_done(
    work: Callable[[View], Call[Any] | None], describe: Callable[[Any], list[str]]
) -> Callable[[View], list[str] | None]:
    def read(view: View) -> list[str] | None:
        call = work(view)
        result = None if call is None else call.peek()
        return None if result is None else describe(result)

    return read


def _land(dataset: str, heading: str, model: str, differences: str) -> Experiment:
    return Experiment(
        dataset,
        heading,
        "LAND paper, Fig. 4",
        dataset,
        f"With {model}, the likelihood of a locally adaptive normal distribution (LAND) has three "
        "regions in σ, and the best lies in the middle one. "
        "They chose σ on the training data, and saw no overfitting.",
        f"{differences} We plot the likelihood itself, on five folds, where they plot a lower "
        "bound on it. We also fit the ordinary density, where they fit under the metric's volume "
        "and re-normalise. The metric is theirs, with ρ at its default and no background.",
        _when_done(SWEEP.work, findings.of_curve),
        choice_exhibit(lambda view: {DATASET: dataset}),
    )


_LLLVM = "The locally linear latent variable model (LL-LVM)"
_OUR_FIT = (
    "Our fit chooses among several starts and graphs, and learns the scale of its maps. The "
    "switch under the plot refits as the authors did, from a random start."
)

EXPERIMENTS = [
    _land("arc", "The arc", "one component", "Our arc is a fresh sample, not the authors' own."),
    _land(
        "mnist_1",
        "MNIST digit 1",
        "two components on two principal components, and ten folds",
        "We use 500 of the images.",
    ),
    _land(
        "sleep_eeg",
        "Sleep EEG",
        "three components",
        "Our features are five band powers from one night, on two principal components; they are "
        "not the authors' own.",
    ),
    _land(
        "frey_faces",
        "Frey faces",
        "two components on two principal components, and five folds",
        "We use all the frames.",
    ),
    Experiment(
        "short_circuit",
        "The short circuit",
        "LL-LVM paper",
        "swiss_roll",
        f"{_LLLVM} unrolls a Swiss roll, and a short circuit in its graph lowers the evidence "
        "lower bound (ELBO), so the ELBO can tell the better graph.",
        "The roll is a fresh sample. The short circuit joins the two points that are nearest in "
        "space for how far apart they are along the graph. As a control, we also add an edge "
        "of the same length that lies along the sheet.",
        _when_done(trials_call, findings.of_edges),
        EDGE_EXHIBIT,
    ),
    Experiment(
        "usps",
        "USPS digits",
        "LL-LVM paper",
        "usps",
        f"{_LLLVM} matches Isomap, and beats LLE and GP-LVM, when digits are classified by their "
        "nearest neighbour in the embedding.",
        "Our digits are not the authors' own 400, and we leave one out at a time where they use "
        f"test data. This is one sample: another can change the order. {_OUR_FIT}",
        _when_done(COMPARISON.work, findings.of_digits),
        methods_exhibit("usps"),
    ),
    Experiment(
        "stations",
        "US weather stations",
        "LL-LVM paper",
        "us_precipitation",
        f"{_LLLVM} recovers where the stations lie from twelve monthly precipitation values. "
        "They set it beside GP-LVM, Isomap, LLE and LTSA.",
        "We use every second station, and score the best affine map from each embedding to "
        f"longitude and latitude. {_OUR_FIT}",
        _when_done(COMPARISON.work, findings.of_stations),
        methods_exhibit("us_precipitation"),
    ),
]
