"""Fraud: features against pandas, clusters against scikit-learn, and the backtest's quality and memory."""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score

import hedgerow as hr
from benchmarks.harness import Command, Contest
from examples.make_payments import payments
from tests import shared_data


def rolled_by_pandas(log):
    """Eight of our features. Ours also has the rest, such as those of the latest label."""

    def window(frame, key, column, days, *statistics):
        rolling = frame.groupby(key).rolling(f"{days}D", on="time", closed="left")[column]
        order = np.argsort(frame[key].to_numpy(), kind="stable")
        results = np.empty((len(statistics), len(frame)))
        results[:, order] = [getattr(rolling, name)().to_numpy() for name in statistics]
        return results[:, frame["asks"].to_numpy()]

    log = log.assign(asks=True)
    late = log.assign(
        time=log["time"] + pd.Timedelta(days=7), asks=False, genuine=log["amount"].where(log["label"] == 0)
    )
    both = pd.concat([log.assign(label=np.nan), late]).sort_values("time", kind="stable")
    week, month = (window(log, "card", "amount", days, "count", "mean") for days in (7, 30))
    return {
        "card_count_1d": np.nan_to_num(window(log, "card", "amount", 1, "count")[0]),
        "card_count_7d": np.nan_to_num(week[0]),
        "card_purchases_30d": np.nan_to_num(month[0]),
        "amount_to_mean_7d": log["amount"] / week[1],
        "amount_to_mean_30d": log["amount"] / month[1],
        "card_habit": window(both, "card", "genuine", 30, "mean")[0],
        "terminal_risk_7d": window(both, "terminal", "label", 7, "mean")[0],
        "terminal_frauds_30d": np.nan_to_num(window(both, "terminal", "label", 30, "sum")[0]),
    }


def same_features(ours, theirs):
    for name, values in theirs.items():
        # pandas goes by position among equal times, so a rare row differs.
        assert np.isclose(ours[name], values, rtol=1e-5, equal_nan=True).mean() > 0.9999, name
    return f"{len(theirs)} features agree; ours has {ours.shape[1]}"


def same_clusters(ours, theirs):
    assert adjusted_rand_score(ours.labels_, theirs.labels_) == 1
    return "same clusters"


def contests():
    for rows, cards, terminals in ((500_000, 5_000, 10_000), (2_000_000, 100_000, 5_000)):
        log = pd.DataFrame({column.name: column.to_numpy() for column in payments(rows, 60, cards, terminals)})
        sides = partial(hr.fraud.features, log), "pandas `groupby().rolling()`", partial(rolled_by_pandas, log)
        yield Contest(f"features, {rows:,} payments on {cards:,} cards", *sides, same_features, 10)
    rng = np.random.default_rng(0)
    towns = rng.uniform(0, 100, (200, 2)).repeat(100, axis=0) + rng.normal(size=(20_000, 2)) * 0.01
    for name, points in (("evenly spread", rng.random((20_000, 2))), ("in 200 towns", towns)):
        ours, peer = hr.LocationClusterer(points, 100), AgglomerativeClustering(100, linkage="single")
        sides = ours.fit, "scikit-learn, single linkage", partial(peer.fit, points)
        yield Contest(f"clusters, 20,000 locations {name}", *sides, same_clusters, 10)


def table():
    log = pl.read_csv(shared_data.FOLDER / "transactions" / "handbook.csv.gz")
    lines = ["| the handbook's test week | seed 0 | seeds 0 to 9, mean | least | most |", "|---|--:|--:|--:|--:|"]
    runs = [hr.fraud.backtest(log, label="fraud", train_from="2018-07-25", seed=seed) for seed in range(10)]
    for name in ("average_precision", "card_precision", "roc_auc"):
        values = [getattr(run, name) for run in runs]
        lines.append(
            f"| `{name}` | {' | '.join(f'{v:.4f}' for v in (values[0], np.mean(values), min(values), max(values)))} |"
        )

    lines += ["", "| average precision | blend | trained once | best single age |", "|---|--:|--:|--:|"]
    for seed, change in enumerate((40, 55, 70), start=100):
        run = hr.fraud.backtest(payments(150_000, 100, 1500, 1500, seed, change), rolling=True)
        once, *ages = run.rivals.values()
        lines.append(
            f"| the pattern changes on day {change} | {run.average_precision:.3f} | {once:.3f} | {max(ages):.3f} |"
        )

    lines += ["", "| large job | seconds | peak MB |", "|---|--:|--:|"]
    started = time.perf_counter()
    hr.LocationClusterer(np.random.default_rng(0).random((1_000_000, 2)), 1000).fit()
    lines.append(f"| cluster 1,000,000 locations | {time.perf_counter() - started:.1f} | |")
    for days in (21, 180):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "payments.csv")
            log = payments(10_000_000, days, 500_000, 100_000).with_columns(pl.col("card") + 4 * 10**15)
            log.write_csv(path, datetime_format="%Y-%m-%d %H:%M:%S")
            started = time.perf_counter()
            peak = Command([sys.executable, "-m", "hedgerow", "fraud", "backtest", str(path)], 2).peak_megabytes()
        seconds = time.perf_counter() - started
        lines.append(f"| `fraud backtest`, CSV of 10,000,000 rows over {days} days | {seconds:.0f} | {peak:.0f} |")
    return "\n".join(lines)
