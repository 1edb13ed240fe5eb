from dataclasses import replace

import pytest

from manifold_core.analysis import load_analysis
from manifold_core.backend import analyses
from manifold_core.backend.datasets import DataSpec, prepared
from manifold_core.backend.storage import memory, saved_analyses, uploads
from tests.analysis.samples import FORMAT_1, birds


def test_a_saved_analysis_outlasts_a_restart_and_only_its_owner_deletes_it():
    analysis = load_analysis(FORMAT_1)
    uploads.store_file(birds().to_csv().encode(), "birds.csv", "me")
    key = saved_analyses.save(analysis, "Mine", "me")
    memory.release(uploads.upload_id(key))
    assert [each.title for each in saved_analyses.owned_by("me")] == ["Mine"]
    assert saved_analyses.owned_by("you") == []
    assert saved_analyses.load(key).to_bytes() == analysis.to_bytes()
    with pytest.raises(ValueError, match="Only the person"):
        uploads.delete(key, "you")
    uploads.delete(key, "me")
    assert saved_analyses.load(key) is None


def test_a_saved_analysis_is_shown_until_other_settings_are_asked_for():
    analysis = load_analysis(FORMAT_1)
    source = DataSpec(saved_analyses.save(analysis, "Mine", "me"))
    fields = analyses.choices_of(analysis, analysis.table)
    assert analyses.plan(source, fields, "auto") == analyses.StoredKey(source.dataset)
    projection = analysis.fit.projection
    points = projection.points(projection.scaled(analysis.table.features))
    assert prepared(replace(source, **fields)).points == pytest.approx(points)
    assert analyses.plan(source, {"n_dimensions": 3}, "auto").data.n_dimensions == 3
    assert analyses.plan(source, {}, 4).n_clusters == 4


def test_adopting_the_choices_names_the_same_work():
    table = birds().rename(columns={"wing": "lat", "tail": "long"}).assign(lat=lambda t: t.lat / 4)
    table.iloc[3, 1] = 1e12
    source = DataSpec(uploads.store_file(table.to_csv().encode(), "map.csv", "me"))
    spec = analyses.plan(source, {}, "auto").data
    assert (len(spec.columns), spec.trim) == (3, True)
    given = {name: getattr(spec, name) for name in ("columns", "n_dimensions", "trim")}
    assert analyses.plan(source, given, "auto").data == spec
