"""A page as HTML, with its pictures inline."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from numbers import Real
from typing import Any

import jinja2
import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure

from hedgerow.core.words import figure, printable
from hedgerow.reports.drawing import STYLE
from hedgerow.reports.page import Page, Picture


@contextmanager
def styled(salt: str = "") -> Iterator[None]:
    with matplotlib.rc_context(STYLE | {"svg.hashsalt": salt}), warnings.catch_warnings():
        # The browser sets the text, so a glyph that matplotlib lacks matters little. Nor do axes of one point.
        warnings.filterwarnings("ignore", "Glyph|Attempting to set identical|constrained_layout")
        yield


def html(page: Page) -> str:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True, finalize=_shown)
    environment.tests["figure"] = lambda value: isinstance(value, Real)
    template = environment.from_string(files("hedgerow.reports").joinpath("page.html").read_text(encoding="utf-8"))
    return template.render(page=page, drawings=[_svg(picture) for picture in page.pictures])


def _shown(value: Any) -> Any:
    if isinstance(value, Markup):
        return value
    text = printable("" if value is None or value != value else figure(value))
    return text if len(text) <= 600 else f"{text[:600]}\u2026"


def _svg(picture: Picture) -> Markup:
    with styled(picture.title):
        drawing = Figure(figsize=(5.6, 3.3), layout="constrained")
        picture.draw(drawing.add_subplot())
        drawing.savefig(
            text := io.StringIO(), format="svg", dpi=130, metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
        )
    return Markup(text.getvalue()[text.getvalue().index("<svg") :])  # matplotlib has escaped the text in it
