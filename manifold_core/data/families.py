"""Columns that belong together: ready-made components, a 2-D layout, longitude and latitude."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from manifold_core.data import survey

# "PC1", "X_pca_0", "Comp.1", "Axis 1 (45.2%)", "umap_x".
_NUMBERED = re.compile(r"(.*?)[\W_]*(\d{1,5}|(?<=[\W_])[xyzXYZ]|(?<=[a-z])[XYZ])(?:\s*[(\[].*)?")
# "PC1_AVG", "PC1: 45.2%".
_NUMBERED_WITHIN = re.compile(r"(\D*?)[\W_]*(\d{1,5})[\W_].*")
_COMPONENT_STEM = re.compile(
    r"(.* )?(pc[aos]?|pcoa|prin|fac|comp|components?|dim|dimension|axis|ev|evec|eigenvec(tor)?"
    r"|n?mds|[dir]c|ica|lsi|svd|harmony|diffmap|latent|(pca?|component) scores?"
    r"|principal coordinate)"
)
_LAYOUT_STEMS = {"UMAP": re.compile(r"\bumap\b"), "t-SNE": re.compile(r"\bt ?sne\b")}
# What PLINK and EIGENSOFT call their files of scores.
_COMPONENT_FILE = re.compile(r"\.(eigenvec|evec)(\.\w+)?$", re.IGNORECASE)
_LONGITUDE, _LATITUDE = {"lon", "long", "lng", "longitude"}, {"lat", "latitude"}
_MAP_UNITS = {"deg", "degree", "degrees", "dd", "decimal", "wgs", "east", "north", *"ewnsxy"}


def words_of(name: str) -> list[str]:
    """The words of a column's name, in lower case, whatever joins them."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def components(frame: pd.DataFrame, names: Sequence[str], file_name: str = "") -> list[str]:
    """Those of `names` that are components already, from the first on.

    The names, the file's extension or the values may say so.
    """
    series = _numbered_series(names)
    for stem, members in series.items():
        # "PCoA" and "tSNE" are one word each, so both ways to split a stem are tried.
        spellings = (" ".join(words_of(text)) for text in (stem, stem.lower()))
        is_named = any(map(_COMPONENT_STEM.fullmatch, spellings)) and not _layout_kind(stem)
        # "comp1" and "comp2" of a questionnaire hold ratings, and genes such as "MDS1" hold counts.
        if is_named and not _are_counts(frame[members[:2]]):
            return members
    if _COMPONENT_FILE.search(file_name):
        return list(names)
    for members in (*series.values(), list(names)):
        if survey.are_scores(frame[members[:10]].to_numpy(np.float64)):
            return members
    return []


def layouts(names: Sequence[str]) -> dict[str, list[str]]:
    """The columns of each UMAP or t-SNE among `names`, under its title."""
    found: dict[str, list[str]] = {}
    for stem, members in _numbered_series(names).items():
        if kind := _layout_kind(stem):
            found[stem if kind in found else kind] = members
    return found


def map_axes(frame: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """The longitude and the latitude among `names`, if both are there and in degrees."""

    def candidates(spellings: set[str], limit: float) -> Iterable[tuple[frozenset[str], str]]:
        for name in names:
            words = [word for word in words_of(name) if word not in _MAP_UNITS]
            # "start_lat" and "latitude_start" are places, but "lat_accel" is lateral.
            is_named = spellings & {
                *words[-1:],
                *(word for word in words if word.endswith("itude")),
            }
            # The median, since a few cells may be mistyped or stand for a missing value.
            if is_named and frame[name].abs().median() <= limit:
                yield frozenset(words) - spellings, name

    latitudes = dict(candidates(_LATITUDE, 90))
    for rest, longitude in candidates(_LONGITUDE, 360):
        if latitudes.get(rest, longitude) != longitude:
            return [longitude, latitudes[rest]]
    return []


def annotations(frame: pd.DataFrame, names: Sequence[str]) -> dict[str, str]:
    """Those of `names` that describe the points and do not place them, each with the reason."""
    pictures = layouts(names)
    aside = {name: f"a {kind} layout" for kind, members in pictures.items() for name in members}
    others = [name for name in names if name not in aside]
    if pictures and len(others) < 2:
        kind, kept = next(iter(pictures.items()))
        reason = f"an annotation beside the {kind}"
    else:
        kept, reason = components(frame, others) or others, "an annotation beside the components"
    coordinates = set(kept)
    return {name: aside.get(name, reason) for name in names if name not in coordinates}


def _are_counts(columns: pd.DataFrame) -> bool:
    values = columns.head(1000).dropna().to_numpy(np.float64)
    return bool(((values >= 0) & (values == np.rint(values))).all())


def _layout_kind(stem: str) -> str | None:
    text = " ".join(words_of(stem))
    return next((kind for kind, pattern in _LAYOUT_STEMS.items() if pattern.search(text)), None)


def _numbered_series(names: Sequence[str]) -> dict[str, list[str]]:
    """Names that share a stem and count from 0, 1 or 2, in the order of their numbers.

    The first component is often dropped, as when it follows the depth of sequencing.
    """
    by_stem: dict[str, dict[int, str]] = {}
    for name in names:
        for match in filter(None, (p.fullmatch(name[:100]) for p in (_NUMBERED, _NUMBERED_WITHIN))):
            number = int(match[2]) if match[2].isdecimal() else "xyz".index(match[2].lower())
            by_stem.setdefault(match[1], {}).setdefault(number, name)
    return {
        stem: [members[number] for number in sorted(members)]
        for stem, members in by_stem.items()
        if min(members) <= 2 and min(members) + 1 in members
    }
