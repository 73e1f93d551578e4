"""An image file, as a PDF with a scanned page for each of its frames."""

import io
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from reticent.core.errors import InputError
from reticent.text.io.pdf.engine import MOST_PAGES
from reticent.text.io.pdf.page import Pixels
from reticent.text.io.pdf.syntax import Objects, placed

MOST_PIXELS = 80_000_000
_KINDS = "PNG", "JPEG", "TIFF", "BMP", "WEBP"
#: A camera says 72 dots to the inch whatever it took, so a large picture is taken for A4 paper.
_SCANNER_DPI, _SCREEN_DPI, _A4_INCHES = 150, 96, 11.7


def as_pdf(data: bytes, name: str | Path) -> bytes:
    from PIL import Image, ImageOps, ImageSequence

    too_large = InputError(
        f"{name} is past the limit of {MOST_PIXELS // 10**6} million pixels or {MOST_PAGES:,} "
        "pages. Scan it at 300 dpi."
    )
    objects = Objects()
    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(data), formats=_KINDS)
            # A photograph's other frames are previews of it.
            frames = ImageSequence.Iterator(image) if image.format == "TIFF" else [image]
            for number, frame in enumerate(frames):
                if frame.width * frame.height > MOST_PIXELS or number >= MOST_PAGES:
                    raise too_large
                pixels = _grey(ImageOps.exif_transpose(frame))
                width, height = _points(pixels, frame.info.get("dpi"))
                resources = f"/XObject<</I0 {objects.image(pixels)} 0 R>>"
                objects.page(width, height, resources, placed("I0", (0, 0, width, height)))
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError, SyntaxError, TypeError, EOFError):
        raise InputError(f"{name} is damaged, or not a picture. Scan or save it again.") from None
    return objects.finish()


def _grey(image: Any) -> Pixels:
    from PIL import Image

    if image.mode.startswith("I;16"):
        return np.asarray(np.asarray(image) >> 8, np.uint8)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image.convert("L"))


def _points(pixels: Pixels, dpi: Any) -> tuple[float, float]:
    across, down = (float(value) for value in dpi or (0, 0))
    if not (_SCANNER_DPI <= across <= 2400 and across / 3 <= down <= 2400):
        across = down = max(_SCREEN_DPI, max(pixels.shape) / _A4_INCHES)
    return max(72 * pixels.shape[1] / across, 1), max(72 * pixels.shape[0] / down, 1)
