"""Rewrite two settings of model files that MuJoCo no longer reads. gym's Hopper, Walker2d and Swimmer had them."""

from __future__ import annotations

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

_ORIENTATIONS = {"axisangle", "euler", "xyaxes", "zaxis"}


def modernised(xml: bytes) -> bytes:
    """What cannot be rewritten exactly is left for MuJoCo to refuse."""
    if not re.search(rb"coordinate\s*=\s*.global|collision\s*=", xml):
        return xml
    # MuJoCo takes comments that XML does not, such as those with -- inside.
    root = ElementTree.fromstring(re.sub(rb"(?s)<!--.*?-->", b"", xml).strip())
    if root.find(".//include") is not None:
        return xml

    for compiler in root.findall("compiler[@coordinate='global']"):
        if _is_only_shifted(root):
            compiler.set("coordinate", "local")
            for body in root.findall("worldbody/body"):
                _make_local(body, np.zeros(3))
    for option in root.findall("option[@collision='predefined']"):
        option.set("collision", "all")
        for geom in root.findall("worldbody//geom"):  # Only the listed pairs then collide.
            geom.attrib.update(contype="0", conaffinity="0")
    for option in root.findall("option[@collision='all']"):
        del option.attrib["collision"]
    return ElementTree.tostring(root)


def _is_only_shifted(root: Element) -> bool:
    """Whether each body says where it is and is not turned, and no position comes from a default."""
    for body in root.findall("worldbody//body"):
        is_turned = _ORIENTATIONS & set(body.attrib) or _numbers(body.get("quat", "1"), 4)[1:].any()
        if is_turned or "pos" not in body.attrib:
            return False
    return not root.findall("default//*[@pos]") and not root.findall("default//*[@fromto]")


def _make_local(body: Element, parent_origin: np.ndarray) -> None:
    origin = _numbers(body.attrib["pos"], 3)
    body.set("pos", _text(origin - parent_origin))
    for part in body:
        if part.tag == "body":
            _make_local(part, origin)
        elif "fromto" in part.attrib:
            part.set("fromto", _text(_numbers(part.attrib["fromto"], 6) - np.tile(origin, 2)))
        elif part.tag != "freejoint" and part.get("type") != "free":
            part.set("pos", _text(_numbers(part.get("pos", "0"), 3) - origin))


def _numbers(text: str, count: int) -> np.ndarray:
    """MuJoCo stopped reading at the slash of `0.13/2 0 0.1`, which gym's files have, and took the rest for 0."""
    numbers = [float(word) for word in text.partition("/")[0].split()]
    return np.array(numbers + [0.0] * (count - len(numbers)))


def _text(numbers: np.ndarray) -> str:
    return " ".join(map(str, numbers.tolist()))
