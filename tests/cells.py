"""A table like a single-cell export, whose rows lie along one bent trajectory."""

import numpy as np
import pandas as pd

_random = np.random.default_rng(0)
TIME = _random.uniform(0, 1, 200)
_scores = _random.normal(0, 0.1, (200, 5))
_scores[:, :2] += 2 * np.column_stack([np.cos(4 * TIME), np.sin(4 * TIME)])

CELLS = pd.DataFrame(
    {
        "barcode": [f"cell-{row}" for row in range(200)],
        **{f"PC{axis + 1}": scores for axis, scores in enumerate(_scores.T)},
        "UMAP1": 10 * TIME,
        "UMAP2": 10 * TIME**2,
        "stage": np.array(["stem", "young", "<b>ripe</b>"])[(3 * TIME).astype(int)],
        "steady": _random.normal(size=200),
        "rising": 5 * TIME + _random.normal(0, 0.3, 200),
    }
)
