"""Shrinks matplotlib's SVG to about a third, so that a report stays small enough to commit."""

import re
from xml.etree import ElementTree

_SVG = "{http://www.w3.org/2000/svg}"
_XLINK_HREF = "{http://www.w3.org/1999/xlink}href"
_FONT = re.compile(r"font-family: [^;]*;? ?")


def compact(svg: bytes) -> str:
    """The same picture, with what its elements repeat said once. Text is left as it is."""
    root = ElementTree.fromstring(svg)
    for element in root.iter():
        element.tag = element.tag.removeprefix(_SVG)
        _shorten(element)
    root.attrib |= {
        "xmlns": _SVG.strip("{}"),
        "font-family": "DejaVu Sans,Helvetica,Arial,sans-serif",
    }
    _merge_groups(root)
    return ElementTree.tostring(root, encoding="unicode") + "\n"


def _shorten(element: ElementTree.Element) -> None:
    attributes = element.attrib
    element.tail = None
    if len(element):
        element.text = None
    if element.tag == "g":
        attributes.pop("id", None)
    if _XLINK_HREF in attributes:
        attributes["href"] = attributes.pop(_XLINK_HREF)
    if attributes.get("transform", "").startswith("rotate(-0 "):
        del attributes["transform"]
    if "style" in attributes:
        attributes["style"] = re.sub(r"([:;]) ", r"\1", _FONT.sub("", attributes["style"]))
    for name in {"d", "x", "y"} & set(attributes):
        tenths = re.sub(r"-?\d+\.\d+", lambda number: f"{float(number[0]):z.1f}", attributes[name])
        attributes[name] = re.sub(r"\s*([A-Za-z])\s*", r"\1", tenths).strip()


def _merge_groups(parent: ElementTree.Element) -> None:
    """Dissolve the groups that say nothing, and give a group the style of all its markers."""
    children: list[ElementTree.Element] = []
    for child in parent:
        _merge_groups(child)
        children += list(child) if child.tag == "g" and not child.attrib else [child]
    parent[:] = children
    styles = {child.get("style") if child.tag == "use" else None for child in children}
    if parent.get("clip-path") and len(styles) == 1 and (style := styles.pop()):
        parent.set("style", style)
        for child in children:
            del child.attrib["style"]
