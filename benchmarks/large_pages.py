"""Pages in Chromium on many rows or in more dimensions, until everything on them is drawn."""

from collections.abc import Iterator

from benchmarks.browsing import browsing, measure_visit, visit
from benchmarks.harness import Row

_VISITS = {
    "Data, N = 100,000": "/?size=100000",
    "Geodesics at several σ, N = 100,000": "/geodesics?curves=sigmas&size=100000",
    "Likelihood, N = 100,000": "/likelihood?size=100000",
    "Density and its scores, moons, N = 100,000": "/density?dataset=moons&size=100000",
    "Density and its scores, MNIST 1 on 4 components": "/density?dataset=mnist_1&dimensions=4",
    "Embedding, Swiss roll of 100,000": "/embedding?dataset=swiss_roll&size=100000",
}


def rows() -> Iterator[Row]:
    with browsing() as (page, server):
        visit(page, "/")  # so that the browser has its scripts
        for name, address in _VISITS.items():
            yield measure_visit(page, server, name, address)
