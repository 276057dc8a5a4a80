import re
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import hedgerow as hr
from examples.make_payments import payments, positions
from hedgerow.fraud.reasons import WORDING

START = datetime(2026, 3, 2)


def day(number):
    return START + timedelta(days=number)


@pytest.fixture(scope="module")
def log():
    rng, log = np.random.default_rng(1), payments(16_000, 100, 150, 120, seed=4)
    lag = pl.Series(rng.integers(0, 12 * 24, len(log)) * 3_600_000).cast(pl.Duration("ms"))
    return log.with_columns(
        pl.col("time").dt.truncate("1h"), shop=pl.Series(rng.choice(["a", "b"], len(log)))
    ).with_columns(arrived=pl.col("time") + lag)


FULL = {"label_time": "arrived", "features": ["shop"], "locations": positions(110), "train_days": 14}
FROM = date(2026, 5, 6)  # day 65, so that the test starts on day 86


def test_figures_equal_a_plain_computation(log):
    result = hr.fraud.backtest(log, train_from=FROM, train_days=14, budget=5)
    rows = log.with_columns(score=result.scores, day=(pl.col("time") - START).dt.total_days())
    blocked, shares, money, tested = set(), [], 0, []
    for number in range(86, 93):
        known = rows.filter(pl.col("day").is_between(65, number - 8), label=1)["card"].to_list()
        tested.append(today := rows.filter(~pl.col("card").is_in(known), day=number))
        cards = today.filter(~pl.col("card").is_in(blocked)).group_by("card").agg(pl.max("score", "label"))
        found = cards.top_k(5, by="score").filter(label=1)["card"]
        shares.append(len(found) / 5)
        blocked |= set(found)
        money += today.filter(pl.col("card").is_in(blocked), label=1)["amount"].sum()
    tested = pl.concat(tested)
    assert result.test_rows == len(tested) == result.tested.sum()
    assert result.average_precision == pytest.approx(average_precision_score(tested["label"], tested["score"]))
    assert result.roc_auc == pytest.approx(roc_auc_score(tested["label"], tested["score"]))
    assert (result.card_precision, result.money_caught) == pytest.approx((np.mean(shares), money))
    assert all(low <= getattr(result, name) <= high for name, (low, high) in result.intervals.items())
    kept = hr.fraud.backtest(log, train_from=FROM, train_days=14, keep_known=True)
    assert kept.test_rows == result.test_rows + result.known_rows > result.test_rows


@pytest.mark.parametrize("rolling", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_the_future_changes_no_score(log, seed, rolling):
    rng, options = (
        np.random.default_rng(seed),
        FULL | {"train_from": FROM, "test_days": 14, "rolling": rolling, "retrain_days": 4 if rolling else None},
    )
    now = day(88) + timedelta(hours=int(rng.integers(0, 240)))
    later, unknown = pl.col("time") > now, pl.col("arrived") >= now
    changed = log.with_columns(
        *(pl.when(later).then(pl.col(name).shuffle(seed)).otherwise(name).alias(name) for name in ("terminal", "shop")),
        card=pl.col("card") - 1000 * later * (pl.col("amount") < 20),
        amount=pl.col("amount") * (1 + later),
        label=pl.when(unknown).then(pl.Series(rng.choice([0, 1, 2], len(log))).replace(2, None)).otherwise("label"),
    )
    before, after = (hr.fraud.backtest(own, **options).scores for own in (log, changed))
    past = (log["time"] <= now).to_numpy()
    assert np.array_equal(before[past], after[past], equal_nan=True) and np.isfinite(before[past]).sum() > 300
    assert (before[~past] != after[~past]).mean() > 0.9


@pytest.mark.parametrize("rolling", [False, True])
def test_neither_the_order_of_rows_nor_the_threads_matter(log, rng, rolling):
    order, options = rng.permutation(len(log)), FULL | {"train_from": FROM, "rolling": rolling}
    one, other = hr.fraud.backtest(log, n_jobs=1, **options), hr.fraud.backtest(log[order], n_jobs=2, **options)
    assert (
        np.array_equal(one.scores[order], other.scores, equal_nan=True) and one.card_precision == other.card_precision
    )


@pytest.mark.parametrize(("seed", "change"), [(20, 45), (21, 60)])
def test_the_blend_follows_a_change(seed, change):
    result = hr.fraud.backtest(payments(60_000, 100, 600, 600, seed, change), rolling=True)
    once, *ages = result.rivals.values()
    assert result.average_precision > 1.2 * once and result.average_precision >= 0.98 * max(ages)
    assert result.guarantee.holds


def test_a_saved_detector_gives_the_backtests_scores_day_after_day(log, tmp_path):
    expected = hr.fraud.backtest(log, train_from=FROM, **FULL).scores
    as_of = log.with_columns(label=pl.when(pl.col("arrived") < day(86)).then("label")).filter(pl.col("time") < day(86))
    hr.save(hr.fraud.Detector(**FULL).fit(as_of), tmp_path / "detector.json")
    for number in range(86, 90):
        today, labelled = (
            pl.col(name).is_between(day(number), day(number + 1), "left") for name in ("time", "arrived")
        )
        table = log.with_columns(label=pl.when(labelled).then("label"), expected=expected).filter(today | labelled)
        for _ in range(2):  # a job that is run again
            detector = hr.load(tmp_path / "detector.json")
            scores = detector.score(table, remember=True).scores
            hr.save(detector, tmp_path / "detector.json")
            assert np.array_equal(
                scores, np.where(table["time"] >= day(number), table["expected"], np.nan), equal_nan=True
            )
    assert len(detector.fitted.history.log.time) < 0.8 * len(log)


@pytest.fixture(scope="module")
def halves(log):
    return log.filter(pl.col("time") < day(86)), log.filter(pl.col("time") >= day(86))


def test_a_budget_is_kept_and_mostly_used(halves):
    detector = hr.fraud.Detector(budget=6, train_days=14).fit(halves[0])
    scored = detector.score(halves[1].drop("label"))
    alerts = scored.alerts
    assert alerts["time"].dt.date().value_counts()["count"].max() <= 6 and len(alerts) > 0.6 * 6 * 14
    assert alerts["score"].is_sorted(descending=True) and alerts["score"].min() >= detector.threshold_
    assert np.array_equal(scored.scores[alerts["row"]], alerts["score"]) and alerts["reason_1"].null_count() == 0
    assert halves[1][alerts["row"]]["label"].mean() > 10 * halves[1]["label"].mean()


def test_costs_alert_on_expected_loss(halves):
    scored = hr.fraud.Detector(review_cost=9, fraud_cost=20, train_days=14).fit(halves[0]).score(halves[1])
    losses = scored.scores * (halves[1]["amount"].to_numpy() + 20)
    assert scored.alerts["row"].to_list() == np.argsort(-losses)[: (losses >= 9).sum()].tolist() != []


def test_reasons_name_the_cause_and_unseen_cards_are_ordinary(halves):
    detector, usual = (
        hr.fraud.Detector(train_days=28).fit(halves[0]),
        halves[0].filter(card=3, label=0)["amount"].mean(),
    )
    new = pd.DataFrame(
        {"time": [day(86)] * 2, "card": ["3", "new"], "terminal": ["new", None], "amount": [6 * usual, -5]}
    )
    scored = detector.score(new)
    assert scored.scores[0] > 0.3 > scored.scores[1] and " times " in scored.alerts.loc[0, "reason_1"]


def on_day(log, number):
    return log.filter(pl.col("time").is_between(day(number), day(number + 1), "left"))


def test_a_transaction_posted_late_is_scored_or_counted(log, halves):
    detector = hr.fraud.Detector().fit(halves[0])
    for number in (86, 87):
        detector.score(on_day(log, number)[1:], remember=True)
    late = pl.concat([on_day(log, 86)[:1], on_day(log, 70)[:1].with_columns(amount=1.0), on_day(log, 88)])
    scored = detector.score(late.drop("label"))
    assert np.flatnonzero(np.isnan(scored.scores)).tolist() == [1] and scored.too_late == 1


def test_neither_an_allowed_gap_nor_one_row_hides_the_next(log, halves):
    detector = hr.fraud.Detector().fit(halves[0])
    detector.score(on_day(log, 92), remember=True, allow_gap=True)
    for table in (on_day(log, 96), pl.concat([on_day(log, 93)[:1], on_day(log, 96)])):
        with pytest.raises(hr.InputError, match="no transaction between"):
            detector.score(table)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"time": pl.col("time") - timedelta(seconds=9)}, "has a label, but the history has no"),
        ({"card": pl.col("card").cast(pl.String).str.zfill(4)}, "leading zeros"),
        ({"label": None}, "no label in a column 'label'"),
    ],
)
def test_garbled_labels_are_refused(log, halves, change, message):
    detector = hr.fraud.Detector().fit(halves[0])
    flipped = on_day(log, 80).with_columns(pl.col("amount").cast(pl.Float32), label=1 - pl.col("label"))
    with pytest.raises(hr.InputError, match=message):
        detector.score(flipped.with_columns(**change), remember=True)
    assert detector.score(flipped, remember=True).new_labels == len(flipped)


def test_a_run_of_frauds_is_never_overstated(log):
    runs = log.hstack(hr.fraud.features(log).select(run="terminal_fraud_run_days")).filter(pl.col("run") > 2)
    assert len(runs) > 50
    for time, terminal, run in runs.select("time", "terminal", "run").rows():
        days = int(re.search(r"last (\d+) days", WORDING["terminal_fraud_run_days"].known(run))[1])
        arrived = (pl.col("time") + timedelta(days=7)).is_between(time - timedelta(days=days), time, "left")
        assert log.filter(arrived, terminal=terminal, label=0).is_empty()


def test_missing_days_are_refused_and_nothing_is_lost(halves):
    detector, late = hr.fraud.Detector().fit(halves[0]), halves[1].filter(pl.col("time") >= day(89))
    fitted = detector.fitted
    with pytest.raises(hr.InputError, match="between 2026-05-26 and 2026-05-30"):
        detector.score(late, remember=True)
    assert np.isfinite(detector.score(late, allow_gap=True).scores).all() and detector.fitted is fitted


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda log: log.head(2500), {}, "too short a history"),
        (lambda log: log, {"train_from": "2026-02-01"}, "too short a history"),
        (lambda log: log.with_columns(label=0), {}, "no fraud is labelled in the training period"),
        (lambda log: log.with_columns(pl.col("label") * (pl.col("time") < day(90))), {}, "in the test period"),
        (lambda log: log.with_columns(pl.col("label").replace(0, None)), {}, "no genuine"),
        (lambda log: log.clear(), {}, "no transactions"),
        (lambda log: log, {"features": ["label"]}, "cannot be a feature"),
        (lambda log: log, {"locations": positions(9), "clusters": 10}, "from 1 to 9"),
        (lambda log: log.with_columns(pl.col("terminal") + 9), {"locations": positions(9)}, "no terminal"),
        (lambda log: log.with_columns(time=46_000.5), {}, "day numbers"),
        (lambda log: log.with_columns(card=4 * 10**15 + 10 * pl.col("card")), {}, "lost digits"),
        (lambda log: log.with_columns(card=(pl.col("card") + 1e8).cast(pl.Float32)), {}, "lost digits"),
        (lambda log: log, {"timezone": "Mars"}, "unknown time zone"),
        (lambda log: log, {"train_from": "3/4/2026"}, "must be a date"),
    ],
)
def test_clear_errors(log, change, options, message):
    with pytest.raises(hr.InputError, match=message):
        hr.fraud.backtest(change(log), **options)


def test_other_columns_are_ignored_unless_named(log):
    leaky = log.with_columns(reason=pl.col("label").cast(pl.String) + " code")
    assert hr.fraud.backtest(leaky).average_precision == hr.fraud.backtest(log).average_precision < 0.99
    assert hr.fraud.backtest(leaky, features="reason").average_precision > 0.99


def test_the_handbooks_protocol(shared):
    log = pl.read_csv(shared.FOLDER / "transactions" / "handbook.csv.gz")
    result = hr.fraud.backtest(log, label="fraud", train_from="2018-07-25")
    assert (result.train_rows, result.test_rows) == (67_240, 58_264)
    assert result.average_precision >= 0.73 and result.card_precision >= 0.3
