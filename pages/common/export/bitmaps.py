"""PNG and GIF files from the pictures that the browser paints."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

from .sizes import MAX_PIXELS, SWEEP_FRAMES, SWEEP_PIXELS

_FRAME_MILLISECONDS = 120
_PAUSE_MILLISECONDS = 900


def open_bitmap(content: bytes, max_pixels: int = MAX_PIXELS) -> Image.Image:
    """Decode a PNG or JPEG, refusing one that is too large before it is unpacked."""
    try:
        image = Image.open(io.BytesIO(content), formats=["PNG", "JPEG"])
        if image.width * image.height > max_pixels:
            raise Image.DecompressionBombError
        image.load()
    except Image.DecompressionBombError:
        raise ValueError(f"The picture has more than {max_pixels:,} pixels.") from None
    except (OSError, SyntaxError):
        raise ValueError("The picture is not a whole PNG or JPEG file.") from None
    return image


def to_png(content: bytes, dpi: float) -> bytes:
    """Record the resolution, so that a document places the figure at its intended size."""
    output = io.BytesIO()
    # Journals ask for no alpha channel, and the figure has its own background.
    open_bitmap(content).convert("RGB").save(output, "PNG", dpi=(dpi, dpi))
    return output.getvalue()


def to_gif(contents: Sequence[bytes]) -> bytes:
    """Return a loop that plays the frames forwards and back, resting at both ends."""
    if not 2 <= len(contents) <= SWEEP_FRAMES:
        raise ValueError(f"An animation has from 2 to {SWEEP_FRAMES} frames.")
    width, height = SWEEP_PIXELS
    frames = [open_bitmap(content, width * height).convert("RGB") for content in contents]
    if len({frame.size for frame in frames}) > 1:
        raise ValueError("The frames of an animation must have one size.")

    # One palette for all frames: with one each, what stands still would flicker.
    palette = _shared_palette(frames)
    forwards = [frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames]
    # Quantising leaves the background a shade off, which shows as a box on a white slide.
    colours = np.reshape(palette.getpalette() or [], (-1, 3))
    colours[np.asarray(forwards[0])[0, 0]] = np.asarray(frames[0])[0, 0]
    for frame in forwards:
        frame.putpalette(colours.ravel().tolist())
    loop = forwards + forwards[-2:0:-1]
    durations = [_FRAME_MILLISECONDS] * len(loop)
    durations[0] = durations[len(forwards) - 1] = _PAUSE_MILLISECONDS
    output = io.BytesIO()
    loop[0].save(output, "GIF", save_all=True, append_images=loop[1:], duration=durations, loop=0)
    return output.getvalue()


def _shared_palette(frames: Sequence[Image.Image]) -> Image.Image:
    width, height = (max(1, side // 3) for side in frames[0].size)
    strip = Image.new("RGB", (width, height * len(frames)))
    for row, frame in enumerate(frames):
        strip.paste(frame.resize((width, height), Image.Resampling.NEAREST), (0, row * height))
    return strip.quantize(256, Image.Quantize.MEDIANCUT)
