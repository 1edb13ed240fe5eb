"""SVG and PDF files from the drawing that the browser sends.

The PDF converter embeds any local file that a drawing names. So it sees only a drawing that has
been parsed, checked against what plotly draws, and written out again.
"""

import base64
import re
from xml.etree import ElementTree

import vl_convert

from .bitmaps import open_bitmap
from .sizes import MAX_PIXELS, MILLIMETRES_PER_INCH, POINTS_PER_INCH

_SVG = "http://www.w3.org/2000/svg"
_XLINK = "http://www.w3.org/1999/xlink"
ElementTree.register_namespace("", _SVG)
ElementTree.register_namespace("xlink", _XLINK)

_SHAPES = ("svg", "g", "defs", "clipPath", "path", "rect", "circle", "line", "image")
_PAINTS = ("linearGradient", "radialGradient", "stop", "pattern")
_ELEMENTS = {f"{{{_SVG}}}{name}" for name in (*_SHAPES, *_PAINTS, "text", "tspan")}
_BITMAP = re.compile(r"data:image/(?:png|jpeg);base64,([A-Za-z0-9+/]+=*)")
# A backslash could spell "url" in escapes.
_OUTSIDE_REFERENCE = re.compile(r"""url\((?!['"]?#)|\\""", re.IGNORECASE)
_MAX_ELEMENTS = 300_000
_MAX_DEPTH = 40
_NOT_ITS_OWN = "The figure refers to something outside itself, which an export may not read."


def to_svg(drawing: bytes, width: float, height: float) -> bytes:
    """Return the drawing as an SVG file of this size in millimetres."""
    return _sized(drawing, f"{width:g}mm", f"{height:g}mm").encode()


def to_pdf(drawing: bytes, width: float, height: float) -> bytes:
    """Return the drawing as a PDF page of this size in millimetres, with its fonts embedded."""
    # The converter makes one point of each pixel, where CSS would make three quarters.
    points = POINTS_PER_INCH / MILLIMETRES_PER_INCH
    sized = _sized(drawing, f"{width * points:g}", f"{height * points:g}")
    try:
        return vl_convert.svg_to_pdf(sized)
    except ValueError as error:
        raise ValueError("The figure could not be drawn as a PDF.") from error


def _sized(drawing: bytes, width: str, height: str) -> str:
    root = _parsed(drawing)
    root.set("width", width)
    root.set("height", height)
    return ElementTree.tostring(root, encoding="unicode")


def _parsed(drawing: bytes) -> ElementTree.Element:
    if drawing.count(b"<") > 2 * _MAX_ELEMENTS:
        raise ValueError("The figure has too many marks for a vector file. Export it as a PNG.")
    # Starting at the root element leaves no room for entities or a style sheet.
    if not drawing.startswith(b"<svg"):
        raise ValueError("The figure is not an SVG drawing.")
    try:
        root = ElementTree.fromstring(drawing)
    except ElementTree.ParseError:
        raise ValueError("The figure is not a whole SVG drawing.") from None

    pixels = 0
    level = [root]
    for _ in range(_MAX_DEPTH):
        for element in level:
            pixels += _clean(element)
            if pixels > MAX_PIXELS:
                raise ValueError(f"The figure's pictures have more than {MAX_PIXELS:,} pixels.")
        level = [child for element in level for child in element]
    if level:
        raise ValueError("The figure is nested more deeply than any plot.")
    return root


def _clean(element: ElementTree.Element) -> int:
    """Check one element and drop what only a browser needs. Return the pixels that it embeds."""
    if element.tag not in _ELEMENTS:
        raise ValueError("The figure holds something that is no part of a plot.")
    pixels = 0
    for name, value in list(element.attrib.items()):
        local_name = name.rpartition("}")[2].lower()
        if local_name.startswith(("on", "data-")) or local_name == "base":
            del element.attrib[name]
        elif local_name == "href":
            bitmap = _BITMAP.fullmatch(value)
            if bitmap is None:
                raise ValueError(_NOT_ITS_OWN)
            image = open_bitmap(base64.b64decode(bitmap[1]))
            pixels += image.width * image.height
        elif _OUTSIDE_REFERENCE.search(value):
            raise ValueError(_NOT_ITS_OWN)
    return pixels
