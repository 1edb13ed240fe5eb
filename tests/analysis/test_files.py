import io
import json
import pickle
import zipfile
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from manifold_core.analysis import files, load_analysis
from pages.figures.analysis_report import analysis_report
from tests.analysis.samples import FORMAT_1, HOSTILE

CONTENT = FORMAT_1.read_bytes()


def rewritten(edit):
    """The format-1 file, with its manifest edited."""
    source, buffer = zipfile.ZipFile(io.BytesIO(CONTENT)), io.BytesIO()
    manifest = json.loads(source.read(files.MANIFEST))
    edit(manifest)
    with zipfile.ZipFile(buffer, "w") as target:
        for name in source.namelist():
            target.writestr(
                name, json.dumps(manifest) if name == files.MANIFEST else source.read(name)
            )
    return buffer.getvalue()


def test_a_format_1_file_scores_as_it_did_when_it_was_saved():
    expected = pd.read_csv(FORMAT_1.with_suffix(".csv"), keep_default_na=False)
    analysis = load_analysis(FORMAT_1)
    found = analysis.score(expected[["mass", "wing", "tail"]])
    pd.testing.assert_frame_equal(found, expected[found.columns], rtol=1e-10, check_dtype=False)
    assert found["outlier"].any()
    assert analysis.rows.index[0] == "bird 0"
    assert analysis.clusters["size"].tolist() == [60, 30]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not an analysis"),
        (b"a,b\n1,2\n", "not an analysis"),
        (pickle.dumps({"analysis.json": 1}), "not an analysis"),
        (rewritten(lambda m: m.update(format="other")), "not an analysis"),
        (rewritten(lambda m: m.update(version=2, fit=None)), "later release"),
        (CONTENT[: len(CONTENT) // 2], "damaged"),
        (rewritten(lambda m: m.pop("scores")), "damaged"),
        (rewritten(lambda m: m["fit"]["detector"].update(n_neighbors=10**9)), "damaged"),
        (rewritten(lambda m: m["fit"]["projection"]["basis"].update(shape=[10**12, 3])), "damaged"),
        (rewritten(lambda m: m["fit"]["clusters"]["reference"]["shape"].reverse()), "damaged"),
    ],
    ids=range(10),
)
def test_other_files_are_refused_with_the_cause(content, message):
    with pytest.raises(ValueError, match=message):
        load_analysis(content)


def test_a_file_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 1_000_000)
    buffer = io.BytesIO(CONTENT)
    with zipfile.ZipFile(buffer, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("arrays/large", bytes(2_000_000))
    with pytest.raises(ValueError, match="take 2 MB, and the limit is 1 MB"):
        load_analysis(buffer.getvalue())


@settings(max_examples=60)
@given(st.integers(0, len(CONTENT) - 1), st.integers(1, 255))
def test_a_changed_byte_is_refused_or_changes_nothing(position, mask):
    changed = np.frombuffer(CONTENT, np.uint8).copy()
    changed[position] ^= mask
    with suppress(files.AnalysisFileError):
        assert load_analysis(changed.tobytes()).to_bytes() == load_analysis(CONTENT).to_bytes()


def test_users_text_stays_text_in_the_report():
    def rename(manifest):
        manifest.update(json.loads(json.dumps(manifest).replace('"mass"', json.dumps(HOSTILE))))

    page = analysis_report(load_analysis(rewritten(rename)), title=HOSTILE)
    assert "<img src=x" not in page
    assert page.count("&lt;img src=x onerror=") > 5
    assert page.count("</script>") == 2
