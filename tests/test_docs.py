import re
from unittest.mock import patch

import pytest
from sklearn.mixture import GaussianMixture

from manifold_core import LAND
from manifold_core.metrics import FAMILIES
from tests.metrics import reference
from tests.servers import ROOT

PYTHON = re.compile(r"```python\n(.*?)```", re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    examples, names = re.findall(PYTHON, text), {}
    exec("\n".join(examples), names)
    assert names["model"].embedding_.shape == (400, 2)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_new_family_in_the_architecture_page_works_everywhere():
    text = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    example = next(code for code in re.findall(PYTHON, text) if "LearnedMetric" in code)
    X = reference.arc(80, 0)
    with patch.dict(FAMILIES):
        exec(example, {})
        metric = FAMILIES["cauchy"](X, 0.2, 1e-3)
        search = reference.ExhaustiveSearch(metric.matrix, [(-1.5, 1.5), (-0.5, 1.5)], side=80)
        assert metric.distance(X[0], X[1:6]) == pytest.approx(search.lengths(X[0], X[1:6]), 5e-3)
        land = LAND(sigma=0.2, rho=1e-3, metric="cauchy").fit(X)
    assert land.score(X) > GaussianMixture().fit(X).score(X)
