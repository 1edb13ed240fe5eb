"""Physical sizes of exported figures, and the limits that the menu and the server share."""

from collections.abc import Mapping
from dataclasses import dataclass

MILLIMETRES_PER_INCH = 25.4
POINTS_PER_INCH = 72

# Browsers refuse much larger canvases, and a poster at 300 dpi still fits.
MAX_PIXELS = 64_000_000
MAX_REQUEST_BYTES = 60_000_000

SWEEP_FRAMES = 24
SWEEP_PIXELS = (1280, 720)


@dataclass(frozen=True)
class Size:
    """Width and height in millimetres, and type in points. No height keeps the plot's shape."""

    title: str
    width: float
    height: float | None
    type: float
    dpi: int


SIZES = {
    "column": Size("One column", 85, None, 8, 600),
    "page": Size("Two columns", 175, None, 8, 300),
    "slide": Size("Slide", 338.7, 190.5, 16, 144),
}


@dataclass(frozen=True)
class Limit:
    title: str
    unit: str
    low: float
    high: float


LIMITS = {
    "width": Limit("Width", "mm", 40, 1200),
    "height": Limit("Height", "mm", 20, 1200),
    "type": Limit("Type", "pt", 5, 48),
    "dpi": Limit("PNG resolution", "dpi", 50, 1200),
}


def checked(values: Mapping[str, str], name: str) -> float:
    """Return the number that the browser sent under this name, if it is within its limits."""
    limit = LIMITS[name]
    refusal = f"{limit.title} must be from {limit.low:g} to {limit.high:g} {limit.unit}."
    try:
        number = float(values.get(name, ""))
    except ValueError:
        raise ValueError(refusal) from None
    if not limit.low <= number <= limit.high:
        raise ValueError(refusal)
    return number
