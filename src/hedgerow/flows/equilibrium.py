"""The default rule for concurrent flow: weights on the arcs that are exponential in their load.

Each round looks for shorter paths, and balances each pair's flow among its paths. Once they are nearly in balance, the
weights become the prior of the next ones. So the gap closes while the exponent is still mild and balancing is easy.
"""

import math

import numpy as np

from hedgerow.core.weights import hedge_mix
from hedgerow.flows.paths import Balancer, shortest_in_use
from hedgerow.flows.routing import Routing

_MOST_SWEEPS, _MOST_SHARPNESS = 20, 1e5


def equilibrate(routing: Routing) -> None:
    roads, bracket, narrowness = routing.roads, routing.bracket, routing.narrowness
    usage, sharpness, prior = routing.offer_flow(1.0), max(6.0, math.log(len(narrowness))), routing.limited * 1.0
    weights, marked_excess, marked_round = np.empty(len(prior)), math.inf, 0
    while bracket.goes_on("Routing") and routing.rounds < 3 * marked_round + 300:
        routing.rounds += 1
        peak = usage.max()
        hedge_mix(sharpness / peak * usage, prior, weights)
        # A little weight on every arc keeps paths short where nothing is congested.
        share = 0.3 * min(bracket.gap, 0.3)
        shared = weights + share / routing.limited.sum()
        to_beat = shortest_in_use(routing.paths, lengths := shared * narrowness, len(roads.amounts))
        margin = share / 2 * (roads.amounts @ to_beat) / len(to_beat)
        found = routing.survey(lengths, to_beat * (1 - 1e-12) - margin / roads.amounts)
        if not found or not bracket.goes_on("Routing"):
            return
        # The gap has two parts: flow on paths that are not shortest, and weight on arcs that are not fullest.
        unbalanced, blunt = 1 - roads.amounts @ found[1] / (shared @ usage), 1 - weights @ usage / peak
        if unbalanced < blunt:
            prior = np.maximum(weights, share / routing.limited.sum()) * routing.limited
            sharpness = min(sharpness * (2.5 if unbalanced < blunt / 20 else 1.25), _MOST_SHARPNESS)
        routing.paths = routing.paths.merged(found[0])
        scores = sharpness / peak * usage
        soft_maximum = hedge_mix(scores, prior, weights) + math.log(prior.sum())
        with np.errstate(divide="ignore"):
            logs = np.log(prior * narrowness) + scores - soft_maximum
        balancer = Balancer(routing.paths, logs, sharpness / peak * narrowness)
        target = float(0.2 * (weights @ usage) * max(unbalanced, 0.3 * blunt))
        for _ in range(_MOST_SWEEPS):
            if balancer.sweep(0.1 * target / len(routing.paths.flows)) < target or bracket.budget.spent:
                break
        usage = routing.offer_flow(1.0)
        if (excess := bracket.upper / bracket.lower - 1) < 0.9 * marked_excess:
            marked_excess, marked_round = excess, routing.rounds
