"""One fit from start to end: the holdout, the rounds, the calibration and the guarantee."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from hedgerow.boosting import holdout, margins, preparation
from hedgerow.boosting.algorithms import ALGORITHMS
from hedgerow.boosting.binning import MOST_BINS
from hedgerow.boosting.calibration import Calibration, calibrate
from hedgerow.boosting.examples import Examples
from hedgerow.boosting.features import Features
from hedgerow.boosting.holdout import Holdout
from hedgerow.boosting.learners import WeakLearner
from hedgerow.boosting.loop import Round, boost
from hedgerow.boosting.model import Model
from hedgerow.boosting.options import Options
from hedgerow.boosting.portion import Portion, Rows
from hedgerow.boosting.recipe import SLIGHT_HOLDOUT, choose_recipe
from hedgerow.boosting.stopping import Judges, run_until_stale
from hedgerow.core import progress
from hedgerow.core.arrays import Floats
from hedgerow.core.guarantee import Guarantee

_CALIBRATION_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Fit:
    """A model, with each round's edge, weight in the vote and bound so far, and each training row's margin."""

    model: Model
    edges: Floats
    weights: Floats
    log_bounds: Floats
    guarantee: Guarantee
    margins: Floats | None


class _Run(NamedTuple):
    """The rounds that make the model, and whether they were boosted without the holdout."""

    rounds: list[Round]
    calibration: Calibration
    held_out: bool


def fit(rows: Rows, validation: Examples | None, options: Options, threads: int) -> Fit:
    fitting = _Fitting(rows, options, threads)
    return fitting.conclude(fitting.run(validation))


def _rows_recur(rows: Rows, outline: Features, weight: float, distinct: int) -> bool:
    """Whether equal rows are common, and either disagree on the class or fill much of their columns' grid."""
    if weight < 2 * distinct or distinct >= holdout.MOST_COUNTED:
        return False
    if holdout.count_distinct(rows.each(Portion.labelled_keys)) > 1.05 * distinct:
        return True
    cells = 1
    for column in range(outline.count):
        cells *= (values := len(np.unique(np.concatenate(rows.each(Portion.values_of, column)))))
        if (values > MOST_BINS and column not in outline.levels) or cells > 8 * distinct:
            return False
    return True


class _Fitting:
    def __init__(self, rows: Rows, options: Options, threads: int) -> None:
        outline, classes = rows.each(Portion.outline)[0]
        self._options, self._real = options, options.algorithm == "real"
        self._algorithm, self._classes = ALGORITHMS[options.algorithm], len(classes)
        self._rate = self._algorithm.rate_for(self._classes)
        # At the least exponential loss, this turns a two-class score into log odds.
        self._natural_scale = 2 * self._rate
        self._distinct = distinct = holdout.count_distinct(rows.each(Portion.hash_rows, options.seed))
        weight = float(rows.summed(Portion.class_totals).sum())
        self._recurring = recurring = _rows_recur(rows, outline, weight, distinct)
        if merged := recurring and self._real:
            rows.each(Portion.merge_equal)
            rows = rows.gathered()
        self._rows, self._totals, size = (
            rows,
            rows.summed(Portion.class_totals),
            round(weight) if recurring else distinct,
        )
        self._recipe = choose_recipe(options, size, outline.count, self._classes, recurring)
        # Merged rows have no folds to cross-fit on, so their levels are ranked without the holdout.
        held = self._hold_out() if merged else None
        encoding = preparation.encode(rows, outline, classes, held, cross_fit=self._real and not merged)
        self._schema, self._cross_fitted = encoding.schema, encoding.cross_fitted
        # Text may have given more features than there are columns.
        self._recipe = choose_recipe(options, size, len(self._schema.sources), self._classes, recurring)
        self._base = self._algorithm.base(self._totals)
        self._learner: WeakLearner
        if rows.own and (options.estimator is not None or options.algorithm == "doubling"):
            self._learner = preparation.unbinned(rows.own, self._schema, options)
        else:
            self._learner = preparation.histogram_trees(rows, self._schema, distinct, options, self._recipe, threads)

    def run(self, validation: Examples | None) -> _Run:
        if validation is not None:
            return self._judged_by(self._outside_judges(validation), None)
        if self._real and not self._recipe.rehearsals and (self._options.calibrate or self._options.stops_early):
            judges = self._own_judges(held := self._hold_out())
            if np.count_nonzero(np.bincount(judges.labels)) > 1:
                return self._judged_by(judges, held)
        return self._on_all_rows()

    def _hold_out(self, fold: int = 0) -> Holdout:
        if self._recurring:
            return partial(holdout.by_observation, self._recipe.holdout, self._options.seed + fold)
        ends = holdout.key_range(self._recipe.holdout, fold)
        keys, labels, weights = self._rows.joined(Portion.between, *ends)
        return holdout.ByContent.of(ends, keys, labels, weights, self._totals)

    def _rounds(self, held: Holdout | None, limit: int, again: list[Round] | None = None) -> Iterator[Round]:
        """A run from the start, on all but the holdout."""
        size, count = self._rows.summed(Portion.restart, held, self._base).tolist()
        self._learner.restart(again or [])
        run = boost(self._rows, self._learner.propose, self._algorithm, self._recipe, self._classes, size, count)
        for number, done in enumerate(islice(run, limit), start=1):
            progress.report("Boosting", number / limit)
            yield done

    def _own_judges(self, held: Holdout) -> Judges:
        """Training rows are scored as boosting goes, whether or not they have weight in it."""
        labels, weights = self._rows.joined(Portion.appoint_judges, held)

        def scores(rounds: list[Round]) -> Floats:
            if not rounds:
                return np.tile(self._base / self._rate, (len(labels), 1))
            found: Floats = np.concatenate(self._rows.each(Portion.judges_scores))
            return found / self._rate

        return Judges(scores, labels, weights)

    def _outside_judges(self, validation: Examples) -> Judges:
        running, counted = np.tile(self._base, (validation.features.rows, 1)), 0

        def scores(rounds: list[Round]) -> Floats:
            nonlocal counted
            self._learner.assemble(rounds[counted:], len(self._base)).add_scores(
                self._schema, validation.features, running
            )
            counted = len(rounds)
            return running.copy()

        return Judges(scores, validation.labels, validation.weights)

    def _judged_by(self, judges: Judges, held: Holdout | None) -> _Run:
        recipe, run = self._recipe, self._rounds(held, self._recipe.rounds)
        if self._options.stops_early:
            rounds, kept, scores = run_until_stale(run, judges, self._options.patience, self._natural_scale)
        else:
            rounds = list(run)
            kept, scores = len(rounds), judges.scores(rounds)
        calibration = judges.calibrate(scores, self._natural_scale, biases=self._real)
        if kept == len(rounds) and (held is None or recipe.holdout <= SLIGHT_HOLDOUT):
            return _Run(rounds, calibration, held is not None)
        # The same trees again, with leaves fitted to all rows.
        limit = kept if held is None else min(math.ceil(kept * recipe.encore), recipe.rounds)
        return _Run(list(self._rounds(None, limit, rounds[:kept])), calibration, False)

    def _on_all_rows(self) -> _Run:
        """Where the model could overfit, rehearsals that each leave out a fold give scores to calibrate on."""
        recipe, samples = self._recipe, []
        for fold in range(recipe.rehearsals if self._options.calibrate else 0):
            if len((judges := self._own_judges(held := self._hold_out(fold))).labels):
                trial = list(self._rounds(held, recipe.rounds))
                samples.append((judges.scores(trial), judges.labels, judges.weights, trial))
        rounds = list(self._rounds(None, recipe.rounds))
        if len({label for _, labels, *_ in samples for label in labels.tolist()}) < 2:
            some = holdout.key_range(_CALIBRATION_ROWS / self._distinct, 0)
            judges = self._own_judges(holdout.ByContent(some, np.zeros(0, np.uint64), self._totals > 0))
            samples = [(judges.scores(rounds), judges.labels, judges.weights, rounds)]
        # A rehearsal that ends early has fewer votes to give.
        scaled = [
            (scores * (1 if len(trial) == len(rounds) else _votes(rounds) / (_votes(trial) or 1)), labels, own)
            for scores, labels, own, trial in samples
        ]
        scores, labels, own = (np.concatenate(parts) for parts in zip(*scaled, strict=True))
        return _Run(rounds, calibrate(scores, labels, own, self._natural_scale, biases=self._real), False)

    def conclude(self, run: _Run) -> Fit:
        rounds, classes, algorithm, own = run.rounds, self._classes, self._algorithm, self._rows.own
        ensemble = self._learner.assemble(rounds, len(self._base))
        model = Model(self._schema, ensemble, self._base, self._natural_scale, 0 * self._base)
        del self._learner
        # Under doubling a tie is exactly one. After cross-fitting, the claim must be about the model as it predicts.
        how = self._rate, self._options.algorithm == "doubling", model if self._cross_fitted else None
        weights, wrong, log_totals = np.array(self._rows.each(Portion.conclude, *how)).T
        log_bound = rounds[-1].log_bound if rounds else 0.0
        if self._cross_fitted:
            log_bound = algorithm.log_bound(np.logaddexp.reduce(log_totals) - math.log(weights.sum()), classes, 0)
        guarantee = margins.guarantee(algorithm, log_bound, float(wrong.sum() / weights.sum()), run.held_out)
        # Under `real` one class's score can rise while another's falls.
        largest = (_votes(rounds) + np.abs(self._base).max()) * (2 if self._real and classes > 2 else 1)
        shares_of_lead = own.leads[own.places] / (largest or 1.0) if own else None
        if self._options.calibrate:
            model = replace(model, scale=run.calibration.scale, bias=run.calibration.bias)
        edges, votes, log_bounds = (
            np.array([(done.vote.edge, done.vote.weight, done.log_bound) for done in rounds]).reshape(-1, 3).T
        )
        return Fit(model, edges, votes, log_bounds, guarantee, shares_of_lead)


def _votes(rounds: list[Round]) -> float:
    return sum(done.vote.weight for done in rounds)
