"""A small table with known clusters, and the file that format 1 made of its analysis."""

from pathlib import Path

import numpy as np
import pandas as pd

FORMAT_1 = Path(__file__).with_name("format_1.analysis")
HOSTILE = '<img src=x onerror="alert(1)">%{x}</script>'


def birds(n=90, seed=0):
    """Two kinds, which differ in mass and wing, and whose tails follow their wings."""
    random = np.random.default_rng(seed)
    large = np.arange(n) % 3 == 0
    wing = random.normal(190, 6, n) + 60 * large
    columns = {
        "kind": np.where(large, HOSTILE, "small"),
        "mass": random.normal(3700, 300, n) + 3000 * large,
        "wing": wing,
        "tail": wing / 2 + random.normal(0, 1, n),
    }
    return pd.DataFrame(columns, index=pd.Index([f"bird {i}" for i in range(n)], name="ring"))
