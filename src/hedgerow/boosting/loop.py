"""The one boosting loop."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from hedgerow.boosting.algorithms import Algorithm, Leaves, Vote
from hedgerow.boosting.portion import Rows
from hedgerow.boosting.recipe import Recipe
from hedgerow.boosting.shard import Shard
from hedgerow.boosting.weighting import PER_CLASS
from hedgerow.core.arrays import Floats, Indices


class Proposal(NamedTuple):
    """A weak learner that has put every row into a leaf, with the leaves' sums and perhaps their classes."""

    learner: Any
    sums: Floats
    labels: Indices | None = None


class Round(NamedTuple):
    """A finished round. `log_bound` is the guarantee up to here."""

    learner: Any
    vote: Vote
    sums: Floats
    log_bound: float


# Gets the mean weight of a row, and the damping.
Proposer = Callable[[float, float], Proposal]


def boost(
    team: Rows, propose: Proposer, algorithm: Algorithm, recipe: Recipe, classes: int, size: float, rows: float
) -> Iterator[Round]:
    """Boost for as long as the caller likes. The team was restarted with so many `rows`, whose weight is `size`."""
    cells = classes if algorithm.kind_for(classes) >= PER_CLASS else 1
    # The largest weight of one copy for which all sums stay exact.
    unit = 2.0 ** (51 - math.ceil(math.log2((size + rows) * cells)))
    rate, votes = algorithm.rate_for(classes), 0.0
    top = team.largest(Shard.add, np.zeros((1, 1 if classes == 2 else classes)))
    total = team.total(Shard.reweigh, top, unit)
    while True:
        row_weight = total / size
        damping = recipe.damping * row_weight / cells
        proposal = propose(row_weight, damping)
        right, wrong = proposal.sums[:, :classes], proposal.sums[:, classes:]
        wrong = right[:, ::-1] if classes == 2 else wrong
        vote = algorithm.vote(Leaves(right, wrong, proposal.labels, recipe.learning_rate, damping, votes))
        if vote is None:
            return
        votes += vote.weight
        top = team.largest(Shard.add, vote.values * rate)
        total = team.total(Shard.reweigh, top, unit)
        log_bound = algorithm.log_bound(top + math.log(total / unit / size), classes, votes)
        yield Round(proposal.learner, vote, proposal.sums, log_bound)
        if vote.perfect:
            return
