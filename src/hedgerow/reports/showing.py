"""`plot` and `report`: finding the page for a result."""

import os
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from hedgerow.core.errors import InputError
from hedgerow.reports.page import Claim, Page, Picture

# By the name of a class. The modules are imported only when needed, to keep the commands quick to start.
_PAGES = {
    "Solution": "solvers:of_solution",
    "Result": "experts:of_result",
    "AdaBoostClassifier": "boosting:of_classifier",
    "Backtest": "fraud:of_backtest",
    "Detector": "fraud:of_detector",
    "Scored": "fraud:of_alerts",
    "LocationClusterer": "fraud:of_clusterer",
    "Pipeline": "fraud:of_pipeline",
    "DecisionStump": "boosting:of_stump",
    "Switching": "showing:of_switching",
}


def page_of(result: Any, X: Any = None, y: Any = None) -> Page:
    if isinstance(result, Page):
        return result
    kind = next((own.__name__ for own in type(result).__mro__ if own.__name__ in _PAGES), None)
    if kind is None:
        raise InputError(
            f"cannot draw a {type(result).__name__}; give a result, a solution, a classifier or a detector"
        )
    if (X is not None or y is not None) and kind not in ("AdaBoostClassifier", "Pipeline"):
        raise InputError("X and y are for testing a classifier")
    module, name = _PAGES[kind].split(":")
    page: Page = getattr(import_module(f"hedgerow.reports.{module}"), name)(result, *([] if X is y is None else [X, y]))
    return page


def of_switching(best: Any) -> Page:
    def draw(turns: Any, axes: Any) -> None:
        axes.step(turns + 1, best.path[turns], where="post", rasterized=len(turns) > 1000)
        axes.set(xlabel="round", ylabel="expert")

    turns = np.flatnonzero(np.diff(best.path, prepend=-2))
    picture = Picture("The path", "The column that it follows.", partial(draw, np.append(turns, len(best.path) - 1)))
    claim = Claim("Exact", "It comes from a dynamic programme over all sequences.", None)
    return Page("Best sequence of experts", f"It loses {best.loss:,.6g} in all.", claim, [picture] * bool(len(turns)))


def plot(result: Any, X: Any = None, y: Any = None) -> Any:
    """A matplotlib figure of any result, solution or fitted model. A classifier is also tested on X and y, if given."""
    from matplotlib import pyplot

    from hedgerow.reports.rendering import styled

    page = page_of(result, X, y)
    columns, rows = min(len(page.pictures), 2) or 1, (len(page.pictures) + 1) // 2 or 1
    with styled():
        figure = pyplot.figure(figsize=(5.6 * columns, 3.4 * rows), layout="constrained")
        for place, picture in enumerate(page.pictures, start=1):
            picture.draw(figure.add_subplot(rows, columns, place, title=picture.title))
        if not page.pictures:
            figure.text(0.5, 0.5, page.answer, ha="center", wrap=True, parse_math=False)
    return figure


def report(result: Any, path: str | os.PathLike[str], X: Any = None, y: Any = None) -> None:
    """Write one HTML page that works offline: the answer, its guarantee or bracket, and the pictures of `plot`."""
    from hedgerow.formats.files import replacing
    from hedgerow.reports.rendering import html

    text = html(page_of(result, X, y))
    with replacing(path) as file:
        file.write(text.encode(errors="backslashreplace"))
