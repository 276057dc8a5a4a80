"""Reports on `combine`, `vote` and `allocate`."""

from functools import partial
from typing import Any

import numpy as np

from hedgerow.core.words import count, figure
from hedgerow.experts.baselines import Comparison
from hedgerow.experts.course import Course
from hedgerow.experts.results import Allocation, Result, Vote
from hedgerow.reports.drawing import COLOURS, GREY, legend, spaced
from hedgerow.reports.page import Claim, Page, Picture, Table


def of_result(result: Result, comparison: Comparison | None = None) -> Page:
    comparison, course = comparison or result.compare(), Course(result.record)
    title = "Vote" if isinstance(result, Vote) else "Allocation" if isinstance(result, Allocation) else "Combination"
    answer = comparison.verdict
    if comparison.scores:
        rows = count(int(result.scored.sum()), "row")
        answer += f" Its {comparison.metric} is {figure(comparison.scores['combined'])} over {rows}."
    where = "" if course.series is None else f" This is the longest series, {course.series!r}."
    pictures = []
    if len(course.rows):
        caption = f"Each expert's share of the say.{where}"
        pictures.append(Picture("Weights over time", caption, partial(_weights, course)))
    if course.leads:
        caption = f"Above zero, the run has lost less in all than that rival.{where}"
        pictures.append(Picture("Loss against the baselines", caption, partial(_leads, course)))
    if course.leads and result.record.blank and result.guarantee.bound is not None:
        measure = "mistakes" if isinstance(result, Vote) else "regret"
        caption = f"The guarantee as it stood after each stretch of rounds.{where}"
        pictures.append(Picture(f"The {measure} and the bound", caption, partial(_regret, course, measure)))
    scores = Table.of("Scores", ["rule", comparison.metric], comparison.rows())
    return Page(title, answer, Claim.of(result.guarantee), pictures, [scores] if comparison.scores else [])


def _weights(course: Course, axes: Any) -> None:
    firsts = spaced(len(course.rows), 120)
    means = course.mean_weights(firsts)
    heaviest = np.argsort(-means.sum(axis=0), kind="stable")[: len(COLOURS)].tolist()
    layers, names = [*means[:, heaviest].T], [course.experts[place] for place in heaviest]
    if others := means.shape[1] - len(heaviest):
        layers, names = [*layers, means.sum(axis=1) - sum(layers)], [*names, f"{others:,} more"]
    edges = course.clock(np.append(firsts, len(course.rows) - 1))
    marks = axes.stackplot(edges, [np.append(own, own[-1]) for own in layers], colors=[*COLOURS, GREY], step="post")
    legend(axes, marks[::-1], names[::-1], loc="center left", bbox_to_anchor=(1, 0.5))
    axes.margins(0)
    _timed(course, axes, "weight")


def _leads(course: Course, axes: Any) -> None:
    shown = spaced(len(course.rows))
    marks = [axes.plot(course.clock(shown), lead[shown])[0] for lead in course.leads.values()]
    axes.axhline(0, color=GREY, linewidth=0.8, zorder=0)
    legend(axes, marks, list(course.leads))
    _timed(course, axes, "the rival's total loss less the run's")


def _regret(course: Course, measure: str, axes: Any) -> None:
    lasts, guarantees = course.guarantees(40)
    bounds = [np.nan if own.bound is None else own.bound for own in guarantees]
    axes.plot(course.clock(lasts), bounds, "--", color=COLOURS[1], label="bound")
    axes.plot(course.clock(lasts), [own.observed for own in guarantees], label=measure, color=COLOURS[0])
    axes.legend()
    _timed(course, axes, measure)


def _timed(course: Course, axes: Any, unit: str) -> None:
    axes.set(ylabel=unit, xlabel={"date": "", "number": "time", None: "round"}[course.time_kind])
    if course.time_kind == "date":
        from matplotlib.dates import ConciseDateFormatter

        axes.xaxis.set_major_formatter(ConciseDateFormatter(axes.xaxis.get_major_locator()))  # type: ignore[no-untyped-call]
