"""Looking things up in Word's XML."""

from typing import Any

Element = Any  # lxml's, which has no types
W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"


def name_of(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def value(element: Element, path: str, space: str = W) -> str | None:
    """None if there is no such element below this one, and blank if it has no value."""
    found = None if element is None else element.find("/".join(space + step for step in path.split("/")))
    return None if found is None else str(found.get(space + "val", ""))


def is_on(switch: str | None) -> bool:
    return switch in ("", "1", "true", "on")


def by_id(parts: list[Element], tag: str, key: str) -> dict[str | None, Element]:
    return {each.get(W + key): each for part in parts for each in part.iter(W + tag)}


class Styles:
    """A setting is the element's own, or else that of its style, or of the style that this is based on."""

    def __init__(self, parts: list[Element]) -> None:
        self._styles = by_id(parts, "style", "styleId")
        self._has_shapes: dict[Element, bool] = {}
        self._found: dict[tuple[str | None, str], str | None] = {}

    def of_style(self, style: str | None, path: str) -> str | None:
        if (style, path) not in self._found:
            self._found[style, path] = None  # Styles could be based on each other in a circle.
            if style is not None and (holder := self._styles.get(style)) is not None:
                own = value(holder, path)
                self._found[style, path] = (
                    self.of_style(value(holder, "basedOn"), path) if own is None else own
                )
        return self._found[style, path]

    def of_paragraph(self, paragraph: Element, path: str) -> str | None:
        own = value(paragraph, f"pPr/{path}")
        return self.of_style(value(paragraph, "pPr/pStyle"), f"pPr/{path}") if own is None else own

    def of_run(self, run: Element, *names: str) -> dict[str, str | None]:
        own = {name_of(each): each.get(W + "val", "") for each in run.iterfind(f"{W}rPr/*")}
        styles = own.get("rStyle"), value(next(run.iterancestors(W + "p"), None), "pPr/pStyle")
        found = {}
        for name in names:
            settings = (own.get(name), *(self.of_style(style, f"rPr/{name}") for style in styles))
            found[name] = next((setting for setting in settings if setting is not None), None)
        return found

    def is_on_paper(self, run: Element) -> bool:
        """Whether nothing could give it a background: shading, a style, a shape or the page's colour."""
        holders = [run, *run.iterancestors()]
        if (root := holders[-1]) not in self._has_shapes:
            shapes = root.iter("{*}anchor", W + "pict", W + "txbxContent", W + "background")
            self._has_shapes[root] = next(shapes, None) is not None
        settings = [each for holder in holders for each in holder[:2] if name_of(each).endswith("Pr")]
        for setting in settings:  # The list grows by the styles that it names, and by theirs.
            for named in setting.iter(W + "rStyle", W + "pStyle", W + "tblStyle", W + "basedOn"):
                if (style := self._styles.get(named.get(W + "val"))) is not None and style not in settings:
                    settings.append(style)
        return not self._has_shapes[root] and all(
            each.get(W + "val") in ("clear", "nil") and each.get(W + "fill", "auto") in ("auto", "FFFFFF")
            for setting in settings
            for each in setting.iter(W + "shd", W + "highlight")
        )
