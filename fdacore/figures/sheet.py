"""A figure of equal panels at fixed places: quick to draw, and easy to cut up for a phone."""

import textwrap
from io import BytesIO

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fdacore.figures.style import FAINT, INK, MUTED, lettering
from fdacore.figures.ticks import PlainNumbers, draw_abscissa, round_places
from fdacore.results.channels import Lines
from fdacore.results.text import shortened

PANEL = (4.4, 3.0)
_LETTERS_AN_INCH = 14
# Left, bottom, right and top, in inches.
_MARGINS = (0.92, 0.52, 0.18, 0.44)
_BARE_MARGINS = (0.06, 0.06, 0.06, 0.36)

Box = tuple[float, float, float, float]


class Sheet(Figure):
    """A matplotlib figure that pyplot does not know of, and that shows itself in a notebook."""

    def __init__(self, panels: int, size: tuple[float, float] = PANEL, columns: int = 2) -> None:
        self.panel_size, self.columns = size, min(columns, panels)
        self.rows = -(-panels // self.columns)
        self.titles: list[str] = []
        whole = (size[0] * self.columns, size[1] * self.rows)
        super().__init__(whole, dpi=120, facecolor="white")
        self.set_layout_engine("none")

    def panel(self, title: str, x_label: str, y_label: str) -> Axes:
        """The next panel, in reading order."""
        axes = self._next(title, _MARGINS)
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(FAINT)
        axes.tick_params(labelsize=8.5, labelcolor=MUTED, color=FAINT, length=3, pad=2)
        _, _, width, height = axes.get_position().bounds
        width, height = width * self.get_figwidth(), height * self.get_figheight()
        x_label = shortened(x_label, int(_LETTERS_AN_INCH * width))
        y_label = _two_lines(y_label, int(_LETTERS_AN_INCH * (height + 0.2)))
        for axis, label, bins in ((axes.xaxis, x_label, 6), (axes.yaxis, y_label, 5)):
            axis.set_major_locator(round_places(bins))
            axis.set_major_formatter(PlainNumbers())
            axis.set_label_text(label, **lettering(9, MUTED))
            axis.get_offset_text().set(size=8, color=MUTED)
        axes.xaxis.set_label_coords(0.5, -0.28 / height)
        axes.yaxis.set_label_coords(-0.6 / width, 0.5)
        return axes

    def curve_panel(self, title: str, lines: Lines) -> Axes:
        """The next panel, with the scales of `lines`."""
        axes = self.panel(title, lines.abscissa.label, lines.label)
        draw_abscissa(axes, lines.abscissa, lines.x)
        return axes

    def canvas_panel(self, title: str) -> Axes:
        """The next panel, without scales."""
        axes = self._next(title, _BARE_MARGINS)
        axes.set_axis_off()
        return axes

    def box(self, panel: int) -> Box:
        """Left, top, right and bottom of a panel, in inches from the top left corner."""
        (row, column), (width, height) = divmod(panel, self.columns), self.panel_size
        return column * width, row * height, (column + 1) * width, (row + 1) * height

    def _next(self, title: str, margins: Box) -> Axes:
        left, top, right, bottom = self.box(len(self.titles))
        self.titles.append(title)
        width, height = self.get_size_inches()
        heading = shortened(title, int(11 * self.panel_size[0]))
        place = ((left + 0.06) / width, 1 - (top + 0.22) / height)
        self.text(*place, heading, weight="bold", **lettering(9.5, INK))
        axes = self.add_axes(
            (
                (left + margins[0]) / width,
                1 - (bottom - margins[1]) / height,
                (right - left - margins[0] - margins[2]) / width,
                (bottom - top - margins[1] - margins[3]) / height,
            ),
            facecolor="white",
        )
        # A title at a given height spares matplotlib from measuring the whole panel.
        axes.set_title("", y=1)
        return axes

    def _repr_png_(self) -> bytes:
        picture = BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


def _two_lines(text: str, letters: int) -> str:
    first, *rest = textwrap.wrap(shortened(text, 200), letters) or [""]
    return f"{first}\n{shortened(' '.join(rest), letters)}".rstrip()
