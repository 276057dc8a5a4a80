import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import average_precision_score, roc_auc_score

from hedgerow.boosting.curves import Curves
from hedgerow.fraud import Settings, metrics
from hedgerow.fraud.log import as_log


@pytest.mark.parametrize(("name", "peer"), [("average_precision", average_precision_score), ("roc_auc", roc_auc_score)])
def test_figures_and_influences_equal_scikit_learns(name, peer, rng):
    fraud = rng.random(60) < 0.3
    scores = (rng.normal(size=60) + fraud).round(1)
    value, influence = getattr(Curves(scores, fraud), name)()
    assert value == pytest.approx(peer(fraud, scores))
    slopes = [(peer(fraud, scores, sample_weight=1 + 1e-6 * row) - value) / 1e-6 for row in np.eye(60)]
    assert influence == pytest.approx(slopes, abs=1e-7)
    weights = rng.random(60)
    assert getattr(Curves(scores, fraud, weights), name)()[0] == pytest.approx(
        peer(fraud, scores, sample_weight=weights)
    )


@pytest.mark.parametrize("found", [0, 7, 20])
def test_the_interval_of_independent_trials_is_wilsons(found):
    interval = binomtest(found, 20).proportion_ci(method="wilson")
    assert metrics.wilson(found / 20, 0.0, 20)[1:] == pytest.approx(interval, abs=1e-6)


def test_intervals_cover_the_truth_though_frauds_come_in_bursts(rng):
    def week(terminals):
        terminal = np.arange(terminals).repeat(8)
        fraud = (rng.random(terminals) < 0.1)[terminal]
        scores = rng.normal(size=terminals)[terminal] + 2 * fraud + rng.normal(size=len(fraud)) / 5
        card = rng.integers(terminals, size=len(fraud))
        log = as_log(
            {"time": np.arange(len(card)), "card": card, "terminal": terminal, "amount": card, "label": fraud},
            Settings(),
        )
        return metrics.estimate(*Curves(scores, fraud).average_precision(), log)

    truth = week(40_000).value
    assert 0.9 <= np.mean([low <= truth <= high for _, low, high in (week(400) for _ in range(200))]) <= 0.99
