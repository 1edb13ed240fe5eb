"""What the Analysis page draws, and what it hands to the other pages."""

import numpy as np
import pytest

from manifold_core.backend.analyses import analysed
from manifold_core.backend.jobs.progress import reporting
from manifold_core.backend.storage import uploads
from pages.analysis.settings import adopted, so_far, source
from pages.common.settings import View
from pages.density.settings import CLUSTERS
from pages.figures.analysis import rows_figure
from pages.figures.theme import untyped
from tests.analysis.samples import birds


def analysed_without_a_density(frame, monkeypatch, **address):
    def stop(*given):
        raise KeyboardInterrupt

    monkeypatch.setattr("manifold_core.analysis.running.select_density", stop)
    view = View({"dataset": uploads.store_file(frame.to_csv().encode(), "a.csv", "me"), **address})
    call = analysed.call(source(view))
    with reporting(call, lambda _: None), pytest.raises(KeyboardInterrupt):
        call.compute()
    return view, so_far(view)


@pytest.mark.parametrize("count", ["auto", "3"])
def test_the_density_page_opens_on_the_same_clusters_and_stabilities(count, monkeypatch):
    # The first two columns alone hold no clusters.
    frame = birds()
    for name in "ab":
        frame.insert(0, name, np.random.default_rng(ord(name)).normal(size=len(frame)))
    view, analysis = analysed_without_a_density(
        frame, monkeypatch, method="columns", dimensions="2", n_clusters=count
    )
    choices = {each.name: each.format(value) for each, value in adopted(view, analysis).items()}
    found = CLUSTERS.work(View(view.address | choices)).compute()
    assert len(analysis.clusters) > 1
    assert found.labels.tolist() == analysis.rows["cluster"].clip(lower=0).tolist()
    assert found.stability == pytest.approx(analysis.fit.stability)


def test_rows_with_a_longitude_and_a_latitude_are_drawn_as_a_map(monkeypatch):
    frame = birds().rename(columns={"wing": "lat", "tail": "long"}).assign(lat=lambda t: t.lat / 4)
    figure = rows_figure(analysed_without_a_density(frame, monkeypatch)[1])
    assert [figure["layout"][f"{axis}axis"]["title"]["text"] for axis in "xy"] == ["long", "lat"]
    first = figure["data"][0]
    assert untyped(first["y"]) == pytest.approx(frame["lat"][first["hovertext"]].to_numpy())
