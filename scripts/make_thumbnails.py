"""Draw the gallery's thumbnails: python -m scripts.make_thumbnails

They ship with the app, so that the gallery needs no example to be downloaded or prepared.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from manifold_core.data import EXAMPLES, Prepared, load_example, prepare
from pages.figures.theme import CATEGORIES

FOLDER = Path(__file__).parents[1] / "assets" / "thumbnails"
SIDE, OVERSAMPLING, MAX_DOTS = 168, 4, 650


def mosaic(images: np.ndarray) -> Image.Image:
    nine = images[np.linspace(0, len(images) - 1, 9).astype(int)]
    pixels = np.vstack([np.hstack(list(row)) for row in np.split(nine, 3)])
    return Image.fromarray((255 * pixels).astype(np.uint8))


def scatter(data: Prepared) -> Image.Image:
    is_map = "longitude" in data.metadata
    points = data.metadata[["longitude", "latitude"]].to_numpy() if is_map else data.points
    classes = np.zeros(len(points), int)
    if data.labels is not None:
        classes = pd.factorize(data.labels, sort=True)[0]
    side = SIDE * OVERSAMPLING
    middle = (points.min(axis=0) + points.max(axis=0)) / 2
    places = side / 2 + (points - middle) * [1, -1] * 0.92 * side / np.ptp(points, axis=0).max()
    image = Image.new("RGBA", (side, side))
    for row in np.random.default_rng(0).permutation(len(points))[:MAX_DOTS]:
        ImageDraw.Draw(image).circle(tuple(places[row]), side / 85, CATEGORIES[classes[row]])
    return image


if __name__ == "__main__":
    for name in EXAMPLES:
        data = prepare(load_example(name))
        # Only shipped images are shown: the others are not ours to pass on.
        shipped = name.startswith("mnist") and data.images is not None
        image = mosaic(np.asarray(data.images)) if shipped else scatter(data)
        small = image.resize((SIDE, SIDE), Image.Resampling.LANCZOS).convert("RGBA")
        small.quantize(48).save(FOLDER / f"{name}.png", optimize=True)
