"""The lessons in order, the experiments, and the setting that names the one on show."""

from ..common.jobs import Job
from ..common.settings import Choice, View
from .curves import CHOOSING, NORMALISING
from .densities import MEAN, NORMAL
from .embeddings import UNROLLING, WRONG_EDGE
from .experiments import EXPERIMENTS
from .families import FAMILY
from .latent_paths import LATENT_PATH
from .lesson import Exhibit, Experiment, Lesson
from .paths import BENDING, METRIC
from .sampling import SAMPLING

GALLERY = "gallery"
LESSONS = [
    METRIC,
    BENDING,
    NORMAL,
    MEAN,
    NORMALISING,
    CHOOSING,
    UNROLLING,
    WRONG_EDGE,
    FAMILY,
    LATENT_PATH,
    SAMPLING,
]
ITEMS: dict[str, Lesson | Experiment] = {
    **{lesson.key: lesson for lesson in LESSONS},
    **{experiment.key: experiment for experiment in EXPERIMENTS},
}
# In the order in which Previous and Next visit them.
HEADINGS = {
    **{lesson.key: lesson.heading for lesson in LESSONS},
    GALLERY: "The published experiments, rebuilt",
    **{experiment.key: experiment.heading for experiment in EXPERIMENTS},
}

LESSON = Choice("lesson", "The lesson", default=METRIC.key, options=HEADINGS, rebuilds=True)


def exhibit_of(view: View) -> Exhibit:
    if view[LESSON] == GALLERY:
        raise ValueError("Open a lesson or an experiment first.")
    return ITEMS[view[LESSON]].exhibit


def shown(view: View) -> View:
    """The settings under which a full page shows what the current lesson does."""
    return exhibit_of(view).view(view)


JOB = Job("lesson", lambda view: exhibit_of(view).work(shown(view)), label="Computing")
