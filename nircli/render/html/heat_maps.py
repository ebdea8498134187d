"""A tensor's heat map as two small images, for the light and the dark theme."""

from base64 import b64encode
from math import prod
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from nircli.model.blocks import Shape
from nircli.model.tensor import Array
from nircli.render.html.charts import Axis, index_axis
from nircli.render.html.png import png_url
from nircli.render.html.scan import HeatMap
from nircli.render.wording import number, shape_text

_SHADES = 60
# Every map has this scale: powers of ten of its tensor's root mean square.
_LEAST_POWER, _GREATEST_POWER = -3, 1
# How a cell's value is written for the pointer. `cellValue` in page.js reads it.
_CODES_PER_HALVING = 1024
_LAST_CODE = 65534
_CODE_OF_NOT_FINITE = 65535
# In a map of many cells, a few coloured ones get a ring each.
_FEW_CELLS, _MANY_CELLS = 12, 1500
_MOST_DIVIDED_KERNELS = 32

# Red, green, blue and opacity.
Colour = tuple[int, int, int, int]
# A colour for each power of ten. The last differs most from the theme's background.
Ramp = tuple[Colour, ...]

_CHANGE_RAMPS: dict[str, Ramp] = {
    "light": (
        (255, 214, 110, 50),
        (255, 200, 70, 120),
        (250, 150, 35, 205),
        (222, 48, 28, 255),
        (140, 10, 70, 255),
    ),
    "dark": (
        (170, 60, 70, 70),
        (175, 50, 60, 150),
        (225, 85, 40, 220),
        (255, 175, 55, 255),
        (255, 248, 200, 255),
    ),
}
_VALUE_RAMPS: dict[str, Ramp] = {
    "light": (
        (130, 205, 255, 30),
        (120, 200, 255, 60),
        (100, 185, 255, 110),
        (56, 116, 240, 225),
        (50, 40, 190, 255),
    ),
    "dark": (
        (60, 90, 200, 40),
        (55, 90, 210, 80),
        (55, 105, 230, 140),
        (95, 175, 255, 240),
        (225, 248, 255, 255),
    ),
}
_NOT_FINITE: Colour = (170, 70, 240, 255)


class ThemedImage(NamedTuple):
    """The map in one theme's colours. `gradient` has the colours of its key, for CSS."""

    theme: str
    url: Markup
    gradient: str


class HeatPlot(NamedTuple):
    """All that the template needs to draw a heat map."""

    shape: Shape
    rows_of_cells: int
    is_condensed: bool
    images: list[ThemedImage]
    greatest: float
    typical: str
    codes: Markup
    x: Axis
    y: Axis
    # Lines divide the map into this many columns, one for each kernel.
    divisions: int
    has_non_finite: bool
    # Places in percent, from the left and from the top.
    rings: list[tuple[float, float]]


def heat_plot(
    heat: HeatMap,
    shape: Shape,
    typical: float,
    axis_names: tuple[str, str] | None,
    is_change: bool,
) -> HeatPlot:
    """Draw a tensor's values, or its changes, on a scale that is relative to `typical`."""
    is_finite = np.isfinite(heat.cells)
    values = np.where(is_finite, heat.cells, 0)
    pixels = np.where(is_finite, _shades(values, typical), _SHADES + 1).astype(np.uint8)
    codes = np.where(is_finite, _codes(values), _CODE_OF_NOT_FINITE).astype("<u2")
    ramps = _CHANGE_RAMPS if is_change else _VALUE_RAMPS
    x, y = _axes(shape, axis_names)
    has_kernels = prod(shape[2:]) > 1 and shape[1] <= _MOST_DIVIDED_KERNELS
    is_every_column_shown = heat.cells.shape[1] == heat.columns
    return HeatPlot(
        shape=shape,
        rows_of_cells=len(heat.cells),
        is_condensed=heat.cells.size < heat.rows * heat.columns,
        images=[_image(pixels, theme, ramp) for theme, ramp in ramps.items()],
        greatest=float(values.max()),
        typical=number(typical, 3),
        codes=Markup(b64encode(codes.tobytes()).decode()),
        x=x,
        y=y,
        divisions=shape[1] if has_kernels and is_every_column_shown else 1,
        has_non_finite=not is_finite.all(),
        rings=_rings(pixels),
    )


def _shades(values: Array, typical: float) -> Array:
    with np.errstate(all="ignore"):
        powers = np.log10(values) - np.log10(typical)
    shares = (powers - _LEAST_POWER) / (_GREATEST_POWER - _LEAST_POWER)
    # Every value above zero gets at least the first shade, however small it is.
    return np.asarray(np.clip(np.ceil(shares * _SHADES), values > 0, _SHADES))


def _codes(values: Array) -> Array:
    with np.errstate(all="ignore"):
        halvings = np.log2(values.max()) - np.log2(values)
    codes = np.minimum(1 + np.rint(halvings * _CODES_PER_HALVING), _LAST_CODE)
    return np.where(values > 0, codes, 0)


def _image(pixels: Array, theme: str, ramp: Ramp) -> ThemedImage:
    places = np.linspace(0, len(ramp) - 1, _SHADES)
    channels = [np.interp(places, range(len(ramp)), channel) for channel in np.transpose(ramp)]
    palette = np.vstack([np.zeros(4), np.transpose(channels), _NOT_FINITE]).astype(np.uint8)
    gradient = ",".join(f"#{bytes(colour).hex()}" for colour in ramp)
    return ThemedImage(theme, png_url(pixels, palette), gradient)


def _axes(shape: Shape, names: tuple[str, str] | None) -> tuple[Axis, Axis]:
    """Return the x and y axes. They count along the tensor's second and first axes."""
    if len(shape) == 1:
        return index_axis("index", 0, shape[0], most=4), Axis("", [])
    down, across = names or (("row", "column") if len(shape) == 2 else ("axis 0", "axis 1"))
    if prod(shape[2:]) > 1:
        across += f" ({shape_text(shape[2:])} values each)"
    upwards = index_axis(down, 0, shape[0], most=3)
    downwards = Axis(down, [(round(100 - place, 2), text) for place, text in upwards.ticks])
    return index_axis(across, 0, shape[1], most=4), downwards


def _rings(pixels: Array) -> list[tuple[float, float]]:
    coloured = np.argwhere(pixels)
    if pixels.size <= _MANY_CELLS or len(coloured) > _FEW_CELLS:
        return []
    centres = (100 * (coloured + 0.5) / pixels.shape).round(1)
    return [(x, y) for y, x in centres.tolist()]
