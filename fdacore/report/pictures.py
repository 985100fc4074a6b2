"""Figures as small images, one a panel, so that a page can wrap them on a narrow screen."""

import warnings
from base64 import b64encode
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from io import BytesIO

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from fdacore.figures.sheet import Sheet

# Text makes up the rest of 5 MB, after base64 has added a third.
MOST_BYTES = 3_400_000
# The eye misses none of the other levels, and files are smaller and quicker to write.
_FEWER_LEVELS = [3 * round(level / 3) for level in range(256)] * 3


@dataclass(frozen=True)
class Picture:
    webp: bytes
    title: str
    inches: tuple[float, float]

    @property
    def address(self) -> str:
        return "data:image/webp;base64," + b64encode(self.webp).decode()


def pictures(
    sheets: Mapping[str, Sheet], most_bytes: int = MOST_BYTES, minor: Collection[str] = ()
) -> dict[str, list[Picture]]:
    """Each sheet's panels, as sharp as the page's size allows.

    Time grows with the pixels, so the `minor` sheets get no more than a plain screen shows.
    """
    dpi = 150
    while True:
        # One sheet is encoded while the next is drawn.
        with ThreadPoolExecutor(1) as encoder:
            files = {
                name: encoder.map(_webp, _panels(sheet, min(dpi, 115) if name in minor else dpi))
                for name, sheet in sheets.items()
            }
        cut = {
            name: [
                Picture(*panel, sheet.panel_size)
                for panel in zip(files[name], sheet.titles, strict=True)
            ]
            for name, sheet in sheets.items()
        }
        size = sum(len(picture.webp) for panels in cut.values() for picture in panels)
        if size <= most_bytes:
            return cut
        dpi = int(0.9 * dpi * (most_bytes / size) ** 0.6)


def side_by_side(panels: list[Picture]) -> bytes:
    """A PNG file of panels of the same size."""
    file = BytesIO()
    images = [np.asarray(Image.open(BytesIO(panel.webp))) for panel in panels]
    Image.fromarray(np.hstack(images)).save(file, "png", compress_level=3)
    return file.getvalue()


def _panels(sheet: Sheet, dpi: int) -> Iterator[Image.Image]:
    sheet.set_dpi(dpi)
    canvas = FigureCanvasAgg(sheet)
    with warnings.catch_warnings():
        # The page repeats names as text, in the reader's own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        canvas.draw()  # type: ignore[no-untyped-call]
    pixels = np.asarray(canvas.buffer_rgba())  # type: ignore[no-untyped-call]
    width, height = (int(side * dpi) - 1 for side in sheet.panel_size)
    for place in range(len(sheet.titles)):
        left, top = (int(edge * dpi) for edge in sheet.box(place)[:2])
        yield Image.fromarray(pixels[top : top + height, left : left + width])


def _webp(image: Image.Image) -> bytes:
    """Lossless, since thin lines smear otherwise; half the size of a PNG file."""
    file = BytesIO()
    image.convert("RGB").point(_FEWER_LEVELS).save(file, "webp", lossless=True, method=1, quality=0)
    return file.getvalue()
