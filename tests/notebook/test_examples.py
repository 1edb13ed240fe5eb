"""The example notebooks, run in a real kernel from their own folder."""

import re

import nbformat
from nbclient import NotebookClient

from tests.servers import ROOT

EXAMPLES = ROOT / "examples"


def run(name, checks):
    """Run a notebook and then `checks` in its kernel. Return how many figures it showed."""
    notebook = nbformat.read(EXAMPLES / f"{name}.ipynb", as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(checks))
    NotebookClient(notebook, resources={"metadata": {"path": EXAMPLES}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [output for output in outputs if "Warning" in output.get("text", "")] == []
    return sum("application/vnd.plotly.v1+json" in output.get("data", {}) for output in outputs)


def test_the_trajectory_passes_the_stages_in_order_and_recovers_the_time():
    checks = """
        assert profile.classes_passed == ["stem", "early", "late", "mature"]
        assert profile.values.idxmax().is_monotonic_increasing
        assert agreement["geodesic"] > 0.95 > agreement["Euclidean"]
    """
    assert run("trajectory", checks) == 2


def test_geodesics_under_a_decoder_avoid_the_hill_and_the_hole():
    checks = """
        assert abs(path.length[0] / measured - 1) < 0.005
        assert decoded[:, 2].max() < 0.5 and measured < 0.9 * metric.straight_length(a, b)[0]
        assert metric.curvature([0, 0])[0] > 0 > metric.curvature([0.8, 0])[0]
        latent = model.metric_.geodesics(left, right).at(np.linspace(0, 1, 50))[0]
        on_dome = dome.centre + model.inverse_transform(latent)
        assert np.hypot(*on_dome[:, :2].T).min() > 0.5  # the hole's radius is 0.6
    """
    assert run("decoder", checks) == 4


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "docs" / "notebooks.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})
    assert "Two moons" in (tmp_path / "moons.html").read_text(encoding="utf-8")
