"""Figures as files. The layout is already done, so a plotting library would add only its time."""

from io import BytesIO
from math import ceil
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from PIL import Image, ImageDraw

from tracker.analysis.figures.lettering import font, width_of
from tracker.analysis.figures.marks import WHITE, Box, Figure, Polygon, Text
from tracker.text.formats import shown

SCALE = 2  # a PNG's pixels to one of the layout
_SMOOTHING = 3  # samples along each side of a pixel
_BASELINE = 0.35  # below the middle of a line, in ems


def svg(figure: Figure) -> str:
    """Markup that stands alone or inside HTML, with words that can be searched and copied."""
    root = Element(
        "svg",
        {"font-family": "'DejaVu Sans', Verdana, sans-serif", "aria-label": shown(figure.title)},
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {figure.width} {figure.height}",
        width=str(figure.width),
        height=str(figure.height),
        role="img",
    )
    for mark in (Box(0, 0, figure.width, figure.height, WHITE), *figure.marks):
        match mark:
            case Box(x, y, width, height, colour):
                place = _numbers(x=x, y=y, width=width, height=height)
                SubElement(root, "rect", place, fill=colour)
            case Polygon(corners, colour):
                points = " ".join(f"{x:.1f},{y:.1f}" for x, y in corners)
                SubElement(root, "polygon", points=points, fill=colour)
            case Text():
                SubElement(root, "text", _text_attributes(mark)).text = mark.text
    return tostring(root, "unicode")


def png(figure: Figure) -> bytes:
    image = Image.new("RGB", (SCALE * figure.width, SCALE * figure.height), WHITE)
    pen = ImageDraw.Draw(image)
    for mark in figure.marks:
        match mark:
            case Box(x, y, width, height, colour):
                image.paste(colour, (*_pixel(x, y), *_pixel(x + width, y + height)))
            case Polygon():
                _paint_polygon(image, mark)
            case Text(upright=True):
                _paint_upright(image, mark)
            case Text(x, y, text, size, colour, anchor, bold):
                side = {"start": "ls", "middle": "ms", "end": "rs"}[anchor]
                at = _pixel(x, y + _BASELINE * size)
                pen.text(at, text, colour, font(SCALE * size, bold), side)
    image.save(file := BytesIO(), "png", compress_level=3, dpi=(96 * SCALE, 96 * SCALE))
    return file.getvalue()


def _text_attributes(mark: Text) -> dict[str, str]:
    # A fixed length keeps the layout true in whichever font the reader has.
    length = width_of(mark.text, mark.size, mark.bold)
    found = _numbers(x=mark.x, y=mark.y + _BASELINE * mark.size, textLength=length)
    found |= {"lengthAdjust": "spacingAndGlyphs", "font-size": str(mark.size), "fill": mark.colour}
    if mark.anchor != "start":
        found["text-anchor"] = mark.anchor
    if mark.bold:
        found["font-weight"] = "bold"
    if mark.upright:
        found["transform"] = f"rotate(-90 {mark.x:.1f} {mark.y:.1f})"
    return found


def _numbers(**values: float) -> dict[str, str]:
    return {name: f"{round(value, 1):g}" for name, value in values.items()}


def _pixel(x: float, y: float) -> tuple[int, int]:
    return round(SCALE * x), round(SCALE * y)


def _paint_polygon(image: Image.Image, mark: Polygon) -> None:
    """Pillow's edges are jagged, so the shape is drawn larger and shrunk."""
    corners = SCALE * np.array(mark.corners)
    origin = corners.min(axis=0).astype(int)
    width, height = _SMOOTHING * ((corners - origin).max(axis=0).astype(int) + 1)
    mask = Image.new("L", (width, height))
    ImageDraw.Draw(mask).polygon((_SMOOTHING * (corners - origin)).ravel().tolist(), 255)
    image.paste(mark.colour, tuple(origin.tolist()), mask.reduce(_SMOOTHING))


def _paint_upright(image: Image.Image, mark: Text) -> None:
    face, half = font(SCALE * mark.size, mark.bold), SCALE * mark.size
    mask = Image.new("L", (ceil(face.getlength(mark.text)) + 1, 2 * half))
    ImageDraw.Draw(mask).text((0, half * (1 + _BASELINE)), mark.text, 255, face, "ls")
    x, y = _pixel(mark.x, mark.y)
    image.paste(mark.colour, (x - half, y - mask.width), mask.rotate(90, expand=True))
