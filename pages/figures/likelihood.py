"""The likelihood against σ (Fig. 4d to 4g), and the normaliser against sample size (Fig. 4b)."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from plotly.colors import hex_to_rgb

from manifold_core.metrics import FAMILIES

from .theme import (
    BLUE,
    GREEN,
    GREY,
    INDIGO,
    INK,
    OLIVE,
    ORANGE,
    PAPER,
    PINK,
    PURPLE,
    VERMILION,
    Figure,
    Trace,
    figure,
    plain,
)

REFERENCES = {
    "gaussian_mixture": ("GMM, same K", INK, "dash"),
    "gaussian_mixture_bic": ("GMM by BIC", GREY, "dashdot"),
    "kernel_density": ("KDE", GREEN, "dot"),
}
FAMILY_COLOURS = (BLUE, PURPLE, OLIVE, INDIGO, PINK)
# Columns on other scales than the likelihood: each gets a low panel of its own, under the curve.
PANELS = {
    "wins": ("Wins", ".0%"),
    "posterior": ("Posterior", ".0%"),
    "bound": ("Bound", ".4~g"),
    "bounded_share": ("Failed", ".1~%"),
    "naive": ("Naive", ".3~g"),
}
PANEL_HEIGHT, ALL_PANELS_HEIGHT, PANEL_GAP = 0.2, 0.56, 0.035
SUPPORTED = "rgba(0,158,115,0.09)"


def curve_figure(
    curves: pd.DataFrame | Sequence[pd.DataFrame],
    references: Mapping[str, float] | None = None,
    *,
    criterion: str = "held_out",
    extras: Collection[str] = (),
    current: float | None = None,
    span: tuple[float, float] | None = None,
    is_complete: bool = True,
    by_family: bool = False,
    revision: str = "kept",
    **layout: Any,
) -> Figure:
    """Each `sigma_curve` with its best σ, the `references`' scores, and a line at the `current` σ.

    The first curve also gets its training likelihood, its regions and the `extras`, which are keys
    of `PANELS`; all get "wins". Several curves, or one `by_family`, are named after their
    families. The σ axis covers at least `span`, so that it holds still while the curves fill in. A
    point's `customdata` starts with its curve's place and its row.
    """
    curves = [curves] if isinstance(curves, pd.DataFrame) else list(curves)
    first, by_family, levels = curves[0], by_family or len(curves) > 1, dict(references or {})
    sigmas = [*pd.concat([each["sigma"] for each in curves]), *(span or ()), current or np.nan]
    ends = [float(np.nanmin(sigmas)) / 1.12, float(np.nanmax(sigmas)) * 1.12]
    limits = _likelihood_range(curves, list(levels.values()))
    traces = []
    for place, curve in sorted(enumerate(curves), key=lambda item: _family_index(item[1])):
        traces += _held_out(curve, place, _family_title(curve) if by_family else "Held-out")
    traces.append(_series(first, "train", "Training", ORANGE, width=1.5))
    if "bound" in extras:
        bound = _series(first, "bound", "Bound", PINK, width=1.5)
        traces.append(bound | {"hoverinfo": "skip", "hovertemplate": None})
    for name, level in levels.items():
        title, colour, dash = REFERENCES[name]
        below = f" ↓ {level:.3g}".replace("-", "−") if level < limits[0] else ""
        traces.append(_level(ends, level, title + below, colour, dash) | {"uid": name})
    traces.append(_best(curves, criterion, is_complete))

    panels = [name for name in PANELS if name in extras or name == criterion]
    height = min(PANEL_HEIGHT, ALL_PANELS_HEIGHT / max(len(panels), 1))
    for index, name in enumerate(reversed(panels)):
        series, axis = _panel(curves if name == "wins" else [first], name)
        traces += [each | {"yaxis": f"y{index + 2}", "showlegend": False} for each in series]
        domain = [index * height, (index + 1) * height - PANEL_GAP]
        layout[f"yaxis{index + 2}"] = axis | {"domain": domain}

    shapes: list[dict[str, Any]] = []
    if is_complete:
        labels, shapes = _regions(first, ends, limits)
        traces.append(labels)
    if current:
        line = {"color": VERMILION, "width": 1.5}
        # It stops short of the label at the top.
        shapes.append(_upright("line", current, current) | {"line": line, "y1": 0.93})
    x_axis = {"type": "log", "range": np.log10(ends).tolist(), "anchor": "y2" if panels else "y"}
    domain = [len(panels) * height, 1]
    return figure(
        traces,
        "Bandwidth σ",
        "Held-out log-likelihood" if by_family else "Mean log-likelihood",
        revision=revision,
        equal_axes=False,
        xaxis=x_axis | _log_ticks(*ends),
        yaxis={"range": limits, "domain": domain, "showgrid": True},
        shapes=shapes,
        hoverdistance=-1,
        margin={"l": 60, "r": 12, "t": 12, "b": 48},
        legend={"font": {"size": 13}, "itemsizing": "trace", "traceorder": "normal"},
        **layout,
    )


def baselines_figure(references: Mapping[str, float], span: tuple[float, float]) -> Figure:
    """The lines of `curve_figure` that need no LAND."""
    levels = references.values()
    return figure(
        [_level(list(span), level, *REFERENCES[name]) for name, level in references.items()],
        "Bandwidth σ",
        "Held-out log-likelihood",
        revision="baselines",
        equal_axes=False,
        xaxis={"type": "log", "range": np.log10(span).tolist()} | _log_ticks(*span),
        yaxis={"range": [min(levels) - 1, max(levels) + 0.5], "showgrid": True},
        legend={"itemsizing": "trace"},
    )


def sampling_figure(
    estimates: pd.DataFrame, normaliser: float, name: str = "Grid", revision: str = "kept"
) -> Figure:
    """`LAND.importance_sampling`, with two standard errors, closing on the `normaliser`."""
    sizes, values = estimates["n_samples"], estimates["normaliser"]
    errors = 2 * estimates["standard_error"]
    ends = [float(sizes.min()), float(sizes.max())]
    line = {
        "type": "scatter",
        "mode": "lines",
        "x": sizes.tolist(),
        "y": values.tolist(),
        "name": "Importance sampling",
        "legendgroup": "band",
        "line": {"color": BLUE, "width": 2.5},
        "hovertemplate": "%{y:.4~g} from %{x:,} draws<extra></extra>",
    }
    return figure(
        [
            _band(sizes, values, errors, BLUE, "band"),
            line,
            _level(ends, normaliser, name, INK, "dash"),
        ],
        "Number of draws",
        "Normaliser",
        revision=revision,
        equal_axes=False,
        xaxis={"type": "log", "range": np.log10(ends).tolist(), "dtick": 1},
        yaxis={"showgrid": True},
        legend={"itemsizing": "trace", "traceorder": "normal"},
    )


def _panel(curves: Sequence[pd.DataFrame], column: str) -> tuple[list[Trace], dict[str, Any]]:
    """The traces and the vertical axis of one of `PANELS`."""
    (title, number), values = PANELS[column], pd.concat([curve[column] for curve in curves])
    series = [
        _series(curve, column, title, _family_colour(curve), 1.5, number, place)
        for place, curve in enumerate(curves)
    ]
    axis: dict[str, Any] = {"tickformat": number, "nticks": 3, "showgrid": True}
    if column == "bound":
        # It can fall by thousands of nats, so the axis is logarithmic away from zero.
        series[0] |= {"y": np.arcsinh(values).tolist(), "text": [f"{v:.4g}" for v in values]}
        series[0]["line"]["color"] = PINK
        series[0]["hovertemplate"] = f"{title} %{{text}}<extra></extra>"
        heights = np.interp([0.15, 0.85], [0, 1], np.arcsinh([values.min(), values.max()]))
        ticks = [float(f"{value:.2g}") for value in np.sinh(heights)]
        axis |= {
            "tickvals": np.arcsinh(ticks).tolist(),
            "ticktext": [f"{t:g}".replace("-", "−") for t in ticks],
        }
    elif column != "naive":
        top = max(float(values.max()), 0.01)
        axis["range"] = [-0.1 * top, 1.15 * top]
    return series, axis | {"title": {"text": title, "font": {"size": 13}}}


def _likelihood_range(curves: Sequence[pd.DataFrame], levels: list[float]) -> list[float]:
    """Room for the peaks and the references. What has collapsed runs off the bottom."""
    series = [*(curve["held_out"] for curve in curves), curves[0]["train"]]
    peaks, flat = [values.max() for values in series], series[0].iloc[-1]
    top = max([*peaks, *levels])
    telling = min(*peaks, flat)
    floor = telling - max(top - telling, 1.0)
    lowest = min(values.min() for values in series)
    bottom = min([max(lowest, floor), *(y for y in levels if y >= floor)])
    height = max(top - bottom, 0.3)
    return [float(top - 1.16 * height), float(top + 0.16 * height)]


def _log_ticks(low: float, high: float) -> dict[str, list]:
    """Plotly labels the ticks within a decade by their first digit alone."""
    powers = range(int(np.floor(np.log10(low))), int(np.ceil(np.log10(high))) + 1)
    digits = (1, 2, 5) if high / low < 400 and low > 1e-3 and high < 1e4 else (1,)
    values = [digit * 10.0**power for power in powers for digit in digits]
    return {"tickvals": values, "ticktext": [f"{value:g}" for value in values]}


def _family_index(curve: pd.DataFrame) -> int:
    family = curve.attrs.get("metric")
    return list(FAMILIES).index(family) if family in FAMILIES else 0


def _family_colour(curve: pd.DataFrame) -> str:
    return FAMILY_COLOURS[_family_index(curve) % len(FAMILY_COLOURS)]


def _family_title(curve: pd.DataFrame) -> str:
    family = curve.attrs.get("metric")
    return plain(FAMILIES[family].title) if family in FAMILIES else "Given metric"


def _series(
    curve: pd.DataFrame,
    column: str,
    name: str,
    colour: str,
    width: float,
    number: str = ".3f",
    place: int = 0,
) -> Trace:
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "x": curve["sigma"].tolist(),
        "y": curve[column].tolist(),
        "customdata": [[place, row] for row in range(len(curve))],
        "name": name,
        "line": {"color": colour, "width": width},
        "marker": {"size": 2 * width + 1},
        "hovertemplate": f"{name} %{{y:{number}}}<extra></extra>",
    }


def _held_out(curve: pd.DataFrame, place: int, name: str) -> list[Trace]:
    """A band for the error between folds, and whiskers for the numerical one."""
    colour, errors = _family_colour(curve), curve[["held_out_error", "numerical_error", "wins"]]
    whiskers = {"array": errors["numerical_error"].tolist(), "thickness": 1.2, "width": 3}
    line = _series(curve, "held_out", name, colour, width=2.5) | {
        "customdata": [[place, row, *values] for row, values in enumerate(errors.values.tolist())],
        "error_y": whiskers | {"color": colour},
        "legendgroup": name,
        "hovertemplate": f"<b>{name}, σ = %{{x:.3~g}}: %{{y:.3f}}</b><br>"
        "± %{customdata[2]:.3f} between folds<br>± %{customdata[3]:.3f} numerical<br>"
        "wins %{customdata[4]:.0%} of resamples<extra></extra>",
    }
    return [_band(curve["sigma"], curve["held_out"], errors["held_out_error"], colour, name), line]


def _unhovered(xs: ArrayLike, ys: ArrayLike, mode: str, /, **style: Any) -> Trace:
    place = {"x": np.asarray(xs).tolist(), "y": np.asarray(ys).tolist()}
    return {"type": "scatter", "mode": mode, **place, "hoverinfo": "skip", **style}


def _band(xs: pd.Series, values: pd.Series, errors: pd.Series, colour: str, group: str) -> Trace:
    outline = np.r_[xs, xs[::-1]], np.r_[values + errors, (values - errors)[::-1]]
    fill = f"rgba{(*hex_to_rgb(colour), 0.16)}"
    style = {"fill": "toself", "fillcolor": fill, "line": {"width": 0}, "uid": f"band {group}"}
    return _unhovered(outline[0], outline[1], "lines", legendgroup=group, showlegend=False, **style)


def _level(ends: list[float], level: float, name: str, colour: str, dash: str) -> Trace:
    line = {"color": colour, "width": 1.8, "dash": dash}
    return _unhovered(ends, [level, level], "lines", name=name, line=line)


def _best(curves: Sequence[pd.DataFrame], criterion: str, is_complete: bool) -> Trace:
    """A star at each curve's `best_sigma`, on the training curve if that is what chose it."""
    rows = [curve[curve["sigma"] == curve.attrs["best_sigma"]].iloc[0] for curve in curves]
    heights = [row["held_out"] for row in rows]
    if criterion != "held_out":
        heights[0] = rows[0]["train"]
    marker = {
        "symbol": "star",
        "size": 17,
        "color": VERMILION,
        "line": {"color": PAPER, "width": 1},
    }
    name = "Best σ" if is_complete else "Best so far"
    return _unhovered(
        [row["sigma"] for row in rows],
        heights,
        "markers",
        name=name,
        uid="best",
        marker=marker,
        showlegend=False,
    )


def _upright(kind: str, left: float, right: float) -> dict[str, Any]:
    return {"type": kind, "x0": left, "x1": right, "yref": "paper", "y0": 0, "y1": 1}


def _regions(curve: pd.DataFrame, ends: list[float], limits: list[float]) -> tuple[Trace, list]:
    """Names for the regions, the middle one above the curve so that they cannot collide."""
    sigmas = curve["sigma"].to_numpy()
    borders = np.r_[ends[0], np.sqrt(sigmas[1:] * sigmas[:-1]), ends[1]]
    inside = np.flatnonzero(curve["region"] == "supported")
    left, right = float(borders[inside[0]]), float(borders[inside[-1] + 1])
    low, high = np.interp([0.04, 0.96], [0, 1], limits)
    places = {
        "too small": (ends[0] * 1.06, low, "middle right"),
        "supported": (np.sqrt(left * right), high, "middle center"),
        "too large": (ends[1] / 1.06, low, "middle left"),
    }
    names = [name for name in places if name in set(curve["region"])]
    xs, ys, sides = zip(*(places[name] for name in names), strict=True)
    style = {"textposition": sides, "textfont": {"style": "italic"}, "showlegend": False}
    shade = {"fillcolor": SUPPORTED, "line": {"width": 0}, "layer": "below"}
    return _unhovered(xs, ys, "text", text=names, **style), [_upright("rect", left, right) | shade]
