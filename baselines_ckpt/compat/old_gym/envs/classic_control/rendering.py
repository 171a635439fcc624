"""The shapes with which old envs draw themselves. gym drew them with OpenGL; pygame needs no display for it."""

from __future__ import annotations

import math
from types import ModuleType
from typing import TYPE_CHECKING, Any, Sequence

import numpy as np

from .....errors import require
from .... import display

if TYPE_CHECKING:
    from pygame import Surface

Point2D = Sequence[float]


def _pygame() -> ModuleType:
    return require("pygame", extra="baselines", purpose="Drawing an env")


class SimpleImageViewer(display.Window):
    def __init__(self, display: str | None = None, maxwidth: int = 500) -> None:
        super().__init__()


class Transform:
    """Scales, then rotates, then moves."""

    def __init__(self, translation: Point2D = (0, 0), rotation: float = 0, scale: Point2D = (1, 1)) -> None:
        self.set_translation(*translation)
        self.set_rotation(rotation)
        self.set_scale(*scale)

    def set_translation(self, newx: float, newy: float) -> None:
        self.translation = _number(newx), _number(newy)

    def set_rotation(self, new: float) -> None:
        self.rotation = _number(new)

    def set_scale(self, newx: float, newy: float) -> None:
        self.scale = _number(newx), _number(newy)

    def apply(self, points: np.ndarray) -> np.ndarray:
        cos, sin = math.cos(self.rotation), math.sin(self.rotation)
        return (points * self.scale) @ np.array([[cos, sin], [-sin, cos]]) + self.translation


def _number(value: float | np.ndarray) -> float:
    """Envs often pass an array of one element."""
    return float(np.asarray(value).item())


class Color:
    def __init__(self, vec4: Sequence[float]) -> None:
        self.vec4 = vec4


class LineWidth:
    def __init__(self, stroke: float) -> None:
        self.stroke = stroke


class LineStyle:
    """Lines are drawn solid, whatever their style."""

    def __init__(self, style: int) -> None:
        self.style = style


class Geom:
    v: Sequence[Point2D] = ((0, 0),)  # its corners

    def __init__(self) -> None:
        self._color = Color((0, 0, 0, 1))
        self.linewidth = LineWidth(1)
        self.attrs: list[object] = [self._color]

    def add_attr(self, attr: object) -> None:
        self.attrs.append(attr)

    def set_color(self, r: float, g: float, b: float) -> None:
        self._color.vec4 = (r, g, b, 1)

    def set_linewidth(self, x: float) -> None:
        self.linewidth.stroke = x

    def draw(self, canvas: Surface, outer_attrs: list[object]) -> None:
        """Draw with this shape's own attributes, then those of what holds it. The first colour counts."""
        attrs = self.attrs + outer_attrs
        points = np.array(self._outline(), float).reshape(-1, 2)
        for attr in attrs:
            if isinstance(attr, Transform):
                points = attr.apply(points)
        colors = [attr.vec4 for attr in attrs if isinstance(attr, Color)]
        red_green_blue = np.rint(np.clip(colors[0][:3], 0, 1) * 255).astype(int)
        self._paint(canvas, red_green_blue.tolist(), points.tolist())

    def _outline(self) -> Sequence[Point2D]:
        return self.v

    def _paint(self, canvas: Surface, color: list[int], points: list[Point2D]) -> None:
        raise NotImplementedError


class Point(Geom):
    def _paint(self, canvas: Surface, color: list[int], points: list[Point2D]) -> None:
        _pygame().draw.line(canvas, color, points[0], points[0])


class FilledPolygon(Geom):
    def __init__(self, v: Sequence[Point2D]) -> None:
        super().__init__()
        self.v = v

    def _paint(self, canvas: Surface, color: list[int], points: list[Point2D]) -> None:
        if len(points) > 2:
            _pygame().draw.polygon(canvas, color, points)


class PolyLine(Geom):
    def __init__(self, v: Sequence[Point2D], close: bool) -> None:
        super().__init__()
        self.v = v
        self.close = close

    def _paint(self, canvas: Surface, color: list[int], points: list[Point2D]) -> None:
        if len(points) > 1:
            _pygame().draw.lines(canvas, color, self.close, points, max(1, round(self.linewidth.stroke)))


class Line(PolyLine):
    def __init__(self, start: Point2D = (0, 0), end: Point2D = (0, 0)) -> None:
        super().__init__([], close=False)
        self.start = start
        self.end = end

    def _outline(self) -> Sequence[Point2D]:
        return [self.start, self.end]


class Image(Geom):
    def __init__(self, fname: str, width: float, height: float) -> None:
        super().__init__()
        self.width = width
        self.height = height
        self._picture = _pygame().image.load(fname)

    def _outline(self) -> Sequence[Point2D]:
        """The centre, and the middles of the right and the top edge."""
        return [(0, 0), (self.width / 2, 0), (0, self.height / 2)]

    def _paint(self, canvas: Surface, color: list[int], points: list[Point2D]) -> None:
        transform = _pygame().transform
        centre, right, top = (complex(*point) for point in points)
        across, up = right - centre, top - centre
        picture = transform.scale(self._picture, (round(2 * abs(across)), round(2 * abs(up))))
        # A file's first row is its top, and the canvas's is its bottom. A negative scale mirrors that again.
        is_mirrored = (across.conjugate() * up).imag < 0
        picture = transform.flip(picture, False, not is_mirrored)
        picture = transform.rotate(picture, -np.angle(across, deg=True))
        canvas.blit(picture, picture.get_rect(center=points[0]))


class Compound(Geom):
    """Shapes that move together, in one colour."""

    def __init__(self, gs: Sequence[Geom]) -> None:
        super().__init__()
        self.gs = gs
        for geom in gs:
            geom.attrs = [attr for attr in geom.attrs if not isinstance(attr, Color)]

    def draw(self, canvas: Surface, outer_attrs: list[object]) -> None:
        for geom in self.gs:
            geom.draw(canvas, self.attrs + outer_attrs)


def make_polygon(v: Sequence[Point2D], filled: bool = True) -> Geom:
    return FilledPolygon(v) if filled else PolyLine(v, close=True)


def make_polyline(v: Sequence[Point2D]) -> Geom:
    return PolyLine(v, close=False)


def make_circle(radius: float = 10, res: int = 30, filled: bool = True) -> Geom:
    angles = np.linspace(0, 2 * math.pi, res, endpoint=False)
    return make_polygon([(radius * math.cos(angle), radius * math.sin(angle)) for angle in angles], filled)


def make_capsule(length: float, width: float) -> Geom:
    radius = width / 2
    shaft = FilledPolygon([(0, -radius), (length, -radius), (length, radius), (0, radius)])
    far_end = make_circle(radius)
    far_end.add_attr(Transform(translation=(length, 0)))
    return Compound([shaft, make_circle(radius), far_end])


class Viewer:
    """A white picture with its origin at the bottom left."""

    def __init__(self, width: int, height: int, display: str | None = None) -> None:
        self.width = width
        self.height = height
        self.geoms: list[Geom] = []
        self.onetime_geoms: list[Geom] = []
        self.transform = Transform()
        self._window = SimpleImageViewer()

    @property
    def isopen(self) -> bool:
        return self._window.isopen

    def set_bounds(self, left: float, right: float, bottom: float, top: float) -> None:
        x_scale = self.width / (right - left)
        y_scale = self.height / (top - bottom)
        self.transform = Transform(translation=(-left * x_scale, -bottom * y_scale), scale=(x_scale, y_scale))

    def add_geom(self, geom: Geom) -> None:
        self.geoms.append(geom)

    def add_onetime(self, geom: Geom) -> None:
        self.onetime_geoms.append(geom)

    def draw_circle(self, radius: float = 10, res: int = 30, filled: bool = True, **attrs: Any) -> Geom:
        return self._draw_once(make_circle(radius, res, filled), attrs)

    def draw_polygon(self, v: Sequence[Point2D], filled: bool = True, **attrs: Any) -> Geom:
        return self._draw_once(make_polygon(v, filled), attrs)

    def draw_polyline(self, v: Sequence[Point2D], **attrs: Any) -> Geom:
        return self._draw_once(make_polyline(v), attrs)

    def draw_line(self, start: Point2D, end: Point2D, **attrs: Any) -> Geom:
        return self._draw_once(Line(start, end), attrs)

    def _draw_once(self, geom: Geom, attrs: dict[str, Any]) -> Geom:
        geom.set_color(*attrs.get("color", (0, 0, 0)))
        geom.set_linewidth(attrs.get("linewidth", 1))
        self.add_onetime(geom)
        return geom

    def get_array(self) -> np.ndarray:
        pygame = _pygame()
        canvas = pygame.Surface((int(self.width), int(self.height)))
        canvas.fill((255, 255, 255))
        for geom in self.geoms + self.onetime_geoms:
            geom.draw(canvas, [self.transform])
        return pygame.surfarray.array3d(canvas).swapaxes(0, 1)[::-1]

    def render(self, return_rgb_array: bool = False) -> np.ndarray | bool:
        frame = self.get_array()
        self.onetime_geoms = []
        if return_rgb_array:
            return frame
        self._window.imshow(frame)
        return self.isopen

    def close(self) -> None:
        self._window.close()
