"""Reports on backtests, detectors, alerts and clusters of locations."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import narwhals.stable.v2 as nw
import numpy as np
from matplotlib.collections import LineCollection

from hedgerow.boosting.curves import Curves
from hedgerow.core.arrays import Floats, Indices, Mask
from hedgerow.core.errors import InputError
from hedgerow.core.words import count
from hedgerow.fraud.backtesting import Backtest
from hedgerow.fraud.detector import Detector, Scored
from hedgerow.fraud.places import Districts, Map
from hedgerow.reports import boosting
from hedgerow.reports.drawing import COLOURS, GREY, MOST_SHAPES, histogram, spaced
from hedgerow.reports.page import Claim, Page, Picture, Table

if TYPE_CHECKING:
    from hedgerow.fraud.clusterer import LocationClusterer

_MOST_EDGES = 100_000


def of_backtest(result: Backtest) -> Page:
    first, last = result.test_period
    answer = (
        f"From {first} to {last}, {result.card_precision:.1%} of the {result.budget:,} cards reviewed each day had a "
        f"fraud, and that caught {result.money_caught:,.0f} of the {result.money_at_stake:,.0f} at stake."
    )
    rows: list[Any] = [
        (name.replace("roc_auc", "ROC AUC").replace("_", " "), getattr(result, name), *ends)
        for name, ends in result.intervals.items()
    ]
    rows += [(f"average precision, {name}", value, "", "") for name, value in result.rivals.items()]
    table = Table.of("Figures, with 95% intervals", ["figure", "value", "from", "to"], rows)
    pictures = [_precision(result.scores[result.tested], result.frauds[result.tested]), *_districts(result.districts)]
    return Page("Fraud backtest", answer, Claim.of(result.guarantee), pictures, [table])


def of_detector(detector: Detector) -> Page:
    fitted, page = detector.fitted, boosting.of_classifier(detector.fitted.model)
    learned = f"{count(fitted.examples[1], 'fraud')} among {count(sum(fitted.examples), 'transaction')}"
    answer = f"It learned from {learned}, {fitted.period}, and raises alerts {fitted.policy}."
    return replace(page, title="Fraud detector", answer=answer, pictures=page.pictures + _districts(fitted.districts))


def of_alerts(scored: Scored, rows: int | None = None) -> Page:
    """Given the count of `rows`, the scores may be those of just some."""
    alerts, scores = nw.from_native(scored.alerts, eager_only=True), scored.scores[~np.isnan(scored.scores)]
    answer = f"{count(len(alerts), 'alert')} among {count(rows or len(scores), 'transaction')}"
    answer += f", with an expected loss of {alerts['expected_loss'].sum():,.0f} in all."
    columns = ["rank", "time", "card", "terminal", "amount", "score"]
    lines = (
        [
            *(row[name] for name in columns),
            "; ".join(own for name, own in row.items() if name.startswith("reason_") and isinstance(own, str)),
        ]
        for row in alerts.iter_rows(named=True)
    )
    draw = partial(histogram, values=scores, unit="probability of fraud", range=(0, 1), yscale="log")
    picture = Picture("Scores", f"Of {count(len(scores), 'transaction')}.", draw)
    table = Table.of("Alerts", [*columns, "reasons"], lines, len(alerts))
    return Page("Fraud alerts", answer, Claim.of(scored.guarantee), [picture], [table])


def of_clusterer(clusterer: "LocationClusterer") -> Page:
    answer = f"{count(len(clusterer.area_), 'location')} form {count(int(clusterer.labels_.max()) + 1, 'cluster')}."
    return Page("Clusters", answer, None, [_map(clusterer.area_, clusterer.labels_)])


def of_pipeline(pipeline: Any, X: Any = None, y: Any = None) -> Page:
    from hedgerow.fraud.clusterer import LocationClusterer

    if not hasattr(type(pipeline[-1]), "model_"):
        raise InputError("a pipeline must end in an AdaBoostClassifier to be drawn")
    seen = X if X is None or len(pipeline) == 1 else pipeline[:-1].transform(X)
    trial = None if X is None else boosting.Trial.of(pipeline[-1], seen, y)
    if len(pipeline) != 2 or not isinstance(pipeline[0], LocationClusterer):
        return boosting.of_classifier(pipeline[-1], trial=trial)
    page = boosting.of_classifier(pipeline[-1], trial=trial, names=pipeline[0].get_feature_names_out())
    both = trial and trial.chances.shape[1] == 2 and trial.truth.any()
    found = [_precision(trial.chances[:, 1], trial.truth == 1)] if trial and both else []
    pictures = [*of_clusterer(pipeline[0]).pictures, *found, *page.pictures]
    return replace(page, title="Fraud by location", pictures=pictures)


def _precision(scores: Floats, frauds: Mask) -> Picture:
    def draw(axes: Any) -> None:
        recall, precision = Curves(scores, frauds).curve()
        shown = spaced(len(recall))
        axes.step(np.append(0, recall[shown]), np.append(precision[0], precision[shown]), where="pre")
        axes.axhline(frauds.mean(), color=GREY, linestyle="--", label="by chance")
        axes.set(xlabel="share of the frauds caught", ylabel="share of the alerts that are fraud", ylim=(0, 1.02))
        axes.legend(loc="center left")

    return Picture("Precision and recall", "What each threshold would give.", draw)


def _districts(districts: Districts | None) -> list[Picture]:
    return [_map(districts.area, districts.clusters)] if districts and districts.area else []


def _map(area: Map, clusters: Indices) -> Picture:
    def draw(axes: Any) -> None:
        points, crowded = area.positions[:, :: -1 if area.geographic else 1], len(area) > MOST_SHAPES
        edges, shown = area.edges[-_MOST_EDGES:], spaced(len(area), _MOST_EDGES)
        cut = clusters[edges[:, 0]] != clusters[edges[:, 1]]
        for own, colour, dashes in ((~cut, "#555555", "solid"), (cut, GREY, "dashed")):
            style: dict[str, Any] = {"colors": colour, "linestyles": dashes, "linewidths": 0.3 if crowded else 0.8}
            axes.add_collection(LineCollection(list(points[edges[own]]), rasterized=crowded, **style))
        size = min(max(3000 / len(area), 0.5), 25)
        for place, colour in enumerate(COLOURS):
            own = shown[clusters[shown] % len(COLOURS) == place]
            axes.scatter(*points[own].T, size, colour, linewidths=0, zorder=3, rasterized=crowded)
        axes.set(xlabel="longitude" if area.geographic else "x", ylabel="latitude" if area.geographic else "y")

    return Picture("Clusters", "The locations' spanning tree, dashed where it was cut.", draw)
