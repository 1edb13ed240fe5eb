"""What the gallery finds when it rebuilds each published experiment. Nothing is timed."""

from collections.abc import Iterator

from benchmarks.harness import Row
from pages.common.settings import View
from pages.lessons.experiments import EXPERIMENTS
from pages.lessons.gallery import missing_file
from pages.lessons.lesson import Experiment


def rows() -> Iterator[Row]:
    for experiment in EXPERIMENTS:
        yield Row(experiment.heading, note=findings(experiment))


def findings(experiment: Experiment) -> str:
    if file := missing_file(experiment):
        return f"It needs {file.name}, which the gallery downloads."
    exhibit = experiment.exhibit
    if call := exhibit.work(exhibit.view(View())):
        call.function(*call.arguments, **call.keywords)
    return " ".join(experiment.findings(exhibit.view(View())) or [])
