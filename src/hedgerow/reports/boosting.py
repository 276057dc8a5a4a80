"""Reports on a classifier, and on what it predicted."""

from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hedgerow.boosting.booster import Booster
from hedgerow.boosting.examples import read_examples
from hedgerow.boosting.model import Forest, probabilities
from hedgerow.core.arrays import Floats
from hedgerow.core.errors import InputError
from hedgerow.core.words import count
from hedgerow.reports.drawing import COLOURS, GREY, bars, histogram, label, spaced
from hedgerow.reports.page import Claim, Page, Picture, Table

if TYPE_CHECKING:
    from hedgerow.boosting.stump import DecisionStump

_ROWS_FOR_A_CURVE = 5000


class Trial(NamedTuple):
    """A model's probabilities for some rows, their true classes' places, and its error after each round."""

    chances: Floats
    truth: Any
    weights: Floats
    errors: Floats

    @classmethod
    def of(cls, classifier: Booster, X: Any, y: Any, weights: Any = None) -> "Trial":
        """Rows of a class that the model does not know are left out."""
        model = classifier.model_
        rows = read_examples(classifier.features_of(X), y, weights)
        places = {name: place for place, name in enumerate(classifier.classes_.tolist())}
        truth = np.array([places.get(name, -1) for name in rows.classes.tolist()])[rows.labels]
        if not len(known := np.flatnonzero(truth >= 0).astype(np.int32)):
            raise InputError("none of the labels is one of the model's classes")
        some = np.sort(np.random.default_rng(0).permutation(known)[:_ROWS_FOR_A_CURVE])
        errors = [
            np.average(probabilities(decisions).argmax(axis=1) != truth[some], weights=rows.weights[some])
            for decisions in model.staged_decisions(rows.features.take(some))
        ]
        chances = probabilities(model.decisions(rows.features, classifier.n_jobs))
        return cls(chances[known], truth[known], rows.weights[known], np.array(errors))

    @property
    def sentence(self) -> str:
        right = np.average(self.chances.argmax(axis=1) == self.truth, weights=self.weights)
        usual = np.bincount(self.truth, self.weights).max() / self.weights.sum()
        rows = count(len(self.truth), "row")
        return f"It is right on {right:.1%} of {rows} tested; always naming the commonest class gets {usual:.1%}."


def of_classifier(
    classifier: Booster, X: Any = None, y: Any = None, trial: Trial | None = None, names: Any = None
) -> Page:
    """`trial` may be that of a model like this one, on rows which it has not seen. `names` rename the features."""
    if (X is None) != (y is None):
        raise InputError("X and y go together")
    model, trial = classifier.model_, trial if X is None else Trial.of(classifier, X, y)
    sizes = (
        count(classifier.n_estimators_, "round"),
        count(classifier.n_classes_, "class"),
        count(model.schema.count, "feature"),
    )
    answer = trial.sentence if trial else "{} of boosting tell {} apart by {}.".format(*sizes)
    caption = "The training error is proven to lie under the bound."
    pictures = [Picture("Learning curve", caption, partial(_curve, classifier, trial))]
    if hasattr(classifier, "margins_"):
        caption = "How far each training row's true class leads the vote. Below zero it loses."
        pictures.append(Picture("Margins", caption, partial(histogram, values=classifier.margins_, unit="margin")))
    if trial:
        pictures.append(calibration(classifier, trial))
    tables = []
    if isinstance(model.ensemble, Forest):
        draw = partial(
            bars,
            names=model.schema.titles if names is None else names,
            values=model.importances,
            unit="share of the gain",
        )
        pictures.append(Picture("What it relies on", "Each feature's share of what the splits gained.", draw))
        if model.ensemble.is_stumps:
            card, classes = classifier.scorecard(), classifier.classes_.tolist()
            titles = dict(zip(model.schema.titles, model.schema.titles if names is None else names, strict=True))
            rows = [(titles.get(feature, feature), *rest) for feature, *rest in card.rows()]
            columns = ["feature", "condition", *(f"points for {name}" for name in classes[len(classes) == 2 :])]
            tables.append(Table.of("Scorecard", columns[:12], (row[:12] for row in rows), len(rows)))
    return Page("Classifier", answer, Claim.of(classifier.guarantee_), pictures, tables)


def of_stump(stump: "DecisionStump") -> Page:
    feature = getattr(stump, "feature_names_in_", range(stump.n_features_in_))[stump.feature_]
    low, high = (stump.classes_.tolist()[side] for side in (stump.sign_, 1 - stump.sign_))
    answer = f"It predicts {low!r} where the feature {feature} is at most {stump.threshold_:.6g}, and else {high!r}."
    return Page("Decision stump", answer, Claim("Exact", "No stump classifies more of the weight correctly.", None), [])


def _curve(classifier: Booster, trial: Trial | None, axes: Any) -> None:
    shown = spaced(classifier.n_estimators_)
    bounds = np.exp(np.minimum(classifier.log_bounds_[shown], 0))
    axes.plot(shown + 1, bounds, "--", color=COLOURS[1], label="bound on the training error")
    if trial:
        shown = spaced(len(trial.errors))
        axes.plot(shown + 1, trial.errors[shown], color=COLOURS[0], label="error on the rows tested")
    axes.set(xlabel="round", ylabel="error", ylim=(0, None))
    axes.legend()


def calibration(classifier: Booster, trial: Trial) -> Picture:
    binary = classifier.n_classes_ == 2
    named = np.ones(len(trial.truth), int) if binary else trial.chances.argmax(axis=1)
    said, happened = trial.chances[np.arange(len(named)), named], trial.truth == named

    def draw(axes: Any) -> None:
        bins = np.minimum(said * 10, 9).astype(int)
        sizes, *sums = (np.bincount(bins, trial.weights * own) for own in (1, said, happened))
        x, y = (own[sizes > 0] / sizes[sizes > 0] for own in sums)
        axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
        axes.plot(x, y, color=COLOURS[0], linewidth=0.8)
        axes.scatter(x, y, 8 + 150 * sizes[sizes > 0] / sizes.max(), zorder=3)
        subject = label(classifier.classes_[1]) if binary else "the predicted class"
        axes.set(xlabel=f"probability given to {subject}", ylabel="how often it was right")

    return Picture("Calibration", "On the diagonal, probabilities mean what they say.", draw)


def of_predictions(classifier: Booster, counts: Any, chances: Floats, trial: Trial | None) -> Page:
    """`chances` may be those of just some of the rows."""
    classes, top = classifier.classes_.tolist(), int(np.argmax(counts))
    answer = f"Of {count(int(sum(counts)), 'row')}, {counts[top]:,} are predicted to be {classes[top]!r}."
    sureness = partial(histogram, values=chances.max(axis=1), unit="probability of the predicted class")
    pictures = [
        Picture("Predictions", "Rows by class.", partial(bars, names=classes, values=counts, unit="rows")),
        Picture("Confidence", "How sure the model is of each prediction.", sureness),
        *([calibration(classifier, trial)] if trial else []),
    ]
    return Page("Predictions", f"{answer} {trial.sentence if trial else ''}", Claim.of(classifier.guarantee_), pictures)


def of_contributions(classifier: Booster, sizes: dict[str, float], target: str) -> Page:
    draw = partial(bars, names=list(sizes), values=list(sizes.values()), unit="mean size of its contribution")
    answer = f"On these rows, {max(sizes, key=sizes.__getitem__)!r} moves {target} most."
    picture = Picture("Contributions", f"What each feature adds to {target}, or takes from it.", draw)
    return Page("Explanation", answer, Claim.of(classifier.guarantee_), [picture])
