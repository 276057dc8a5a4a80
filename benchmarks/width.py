"""Every command and function on generated inputs of two sizes, to see how time and memory grow."""

import gc
import os
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

import hedgerow as hr
from benchmarks.harness import Command

# With the size of the larger input.
COMMANDS = {
    "combine advice.csv --outcome y --time t --series shop --out out.csv": "1,000,000 x 10",
    "combine advice.parquet --outcome y --time t --series shop --report out.html": "1,000,000 x 10",
    "combine wide.csv --outcome y": "10,000 x 500, mostly asleep",
    "vote picks.csv --outcome y --out out.parquet": "1,000,000 x 5",
    "allocate advice.parquet --series shop --ignore t": "1,000,000 x 11",
    "train rows.csv --label y --model model.json --rounds 100 --report out.html": "1,000,000 x 12, 4 of text",
    "predict model.json rows.csv --label y --out out.csv": "the same",
    "explain model.json rows.csv --out out.parquet": "the same",
    "export model.json --to sql --out out.sql": "100 trees",
    "fraud backtest log.csv": "1,000,000",
    "fraud train early.csv --model detector.json": "450,000",
    "fraud score detector.json log.csv --out out.parquet": "1,000,000",
    "game game.csv --out game.json": "1,500 x 1,500",
    "verify game.csv game.json": "the same",
    "lp cover.mps --out lp.json": "500,000 entries",
    "verify cover.mps lp.json": "the same",
    "cover sets.csv --out cover.json": "500,000 members",
    "flow links.csv --demands trips.csv --out flow.json": "300,000 links, 3,000 pairs",
    "verify links.csv flow.json --demands trips.csv": "the same",
    "flow links.csv --source 0 --sink 1 --out out.csv": "300,000 links",
    "ball points.csv --out ball.json": "1,000,000 x 10",
    "verify points.csv ball.json": "the same",
    "maxcut edges.csv --sweeps 200 --out cut.json": "300,000 real weights",
    "verify edges.csv cut.json": "the same",
    "sdp program.dat-s --out sdp.json": "order 400",
    "verify program.dat-s sdp.json": "the same",
}


def words(rng, prefix, levels, rows):
    return pl.Series([f"{prefix}{level}" for level in range(levels)]).gather(rng.integers(0, levels, rows))


def examples(rng, rows):
    numbers = np.where(rng.random((rows, 8)) < 0.3, np.nan, rng.normal(size=(rows, 8)).round(4))
    text = {f"text{levels}": words(rng, "level ", levels, rows) for levels in (3, 30, 300, 30_000)}
    label = np.nansum(numbers[:, :3], axis=1) + rng.normal(size=rows) > 0
    return pl.DataFrame(numbers, nan_to_null=True).with_columns(**text, y=label.astype(int))


def program(rng, order):
    weights = sparse.random_array((order, order), density=5 / order, rng=rng).toarray()
    units = [sparse.coo_array(([1.0], ([place], [place])), (order, order)) for place in range(order)]
    return hr.SemidefiniteProgram.of(np.ones(order), weights + weights.T, units)


def write_files(share):
    rng, rows = np.random.default_rng(1), int(1_000_000 * share)
    points = pl.DataFrame(rng.normal(size=(rows, 10)).round(5))
    points.write_csv("points.csv")
    advice = points.with_columns(
        y=pl.mean_horizontal(pl.nth(0, 1)), t=np.arange(rows) // 100, shop=np.arange(rows) % 100
    )
    advice.write_csv("advice.csv")
    advice.write_parquet("advice.parquet")
    wide = np.where(rng.random((rows // 100, 500)) < 0.8, np.nan, rng.normal(size=(rows // 100, 500)).round(3))
    pl.DataFrame(wide, nan_to_null=True).with_columns(y=rng.normal(size=len(wide))).write_csv("wide.csv")
    pl.DataFrame({name: words(rng, "team ", 20, rows) for name in "yabcde"}).write_csv("picks.csv")
    examples(rng, rows).write_csv("rows.csv")
    times = pl.Series(np.sort(rng.integers(0, 40 * 86_400, rows)) * 10**6 + 1_767_225_600 * 10**6).cast(pl.Datetime)
    amounts, ends = rng.exponential(50, rows).round(2), {"card": rows // 100, "terminal": rows // 200}
    log = pl.DataFrame({"time": times, "amount": amounts, "label": (amounts > rng.uniform(150, 600, rows)).astype(int)})
    log = log.with_columns(**{name: words(rng, name, count, rows) for name, count in ends.items()})
    log.write_csv("log.csv", datetime_format="%F %T")
    log.head(int(0.45 * rows)).write_csv("early.csv", datetime_format="%F %T")
    np.savetxt("game.csv", rng.random((int(1500 * share**0.5),) * 2), "%.4f", ",")
    sets, elements = np.arange(rows // 2) // 10, rng.integers(0, rows // 500, rows // 2)
    members = pl.DataFrame({"set": sets, "element": elements, "cost": 1 + sets % 7}).unique(maintain_order=True)
    members.write_csv("sets.csv")
    lines = ["NAME", "ROWS", " N cost", *(f" G r{own}" for own in range(rows // 500)), "COLUMNS"]
    for (name,), own in members.group_by("set", maintain_order=True):
        lines += [f" x{name} cost {own[0, 'cost']}", *(f" x{name} r{element} 1" for element in own["element"])]
    lines += ["RHS", *(f" b r{own} 1" for own in range(rows // 500)), "ENDATA", ""]
    Path("cover.mps").write_text("\n".join(lines))
    nodes = rows // 20
    tails = np.arange(6 * nodes) % nodes
    heads = np.where(np.arange(6 * nodes) < nodes, (tails + 1) % nodes, rng.integers(0, nodes, 6 * nodes))
    links = pl.DataFrame({"source": tails, "target": heads, "capacity": rng.uniform(1, 9, 6 * nodes).round(3)})
    links.write_csv("links.csv")
    links.rename({"capacity": "weight"}).write_csv("edges.csv")
    pairs = {
        "origin": rng.integers(0, 30, 3000),
        "destination": rng.integers(0, nodes, 3000),
        "demand": rng.random(3000),
    }
    pl.DataFrame(pairs).write_csv("trips.csv")
    hr.write_sdpa(program(rng, int(400 * share**0.5)), "program.dat-s")


def functions(share):
    """Each call by name. The shapes are those at the full size."""
    rng, rows = np.random.default_rng(2), int(1_000_000 * share)
    tall, side = rng.normal(size=(rows, 10)), int(1500 * share**0.5)
    single, frame, losses = tall.astype(np.float32), pd.DataFrame(tall).add_prefix("e"), rng.random((rows, 10))
    table, wide = examples(rng, rows // 4), rng.normal(size=(rows // 100, 1000))
    X, y, classes = table.drop("y"), table["y"], np.abs(tall[: rows // 20, :2] * 7).astype(int).sum(axis=1)
    thin = sparse.random_array((rows // 20, 2000), density=0.005, rng=rng, format="csr")
    model, pandas = hr.AdaBoostClassifier(n_estimators=100).fit(X, y), X.to_pandas()
    dense = np.triu(rng.normal(size=(side // 2,) * 2), 1)
    dense, sites = dense + dense.T, rng.random((rows // 20, 2))
    vectors, discs = (
        hr.max_cut_bound(dense, gap=1e-2),
        np.column_stack([sites, np.full(len(sites), 2 / len(sites) ** 0.5)]),
    )
    squares = sparse.random_array((rows // 10,) * 2, density=50 / rows, rng=rng, format="csr") + sparse.eye(rows // 10)
    boost, labels = hr.AdaBoostClassifier, (tall[:, :6] > 0).astype(int)
    return {
        "`combine`, 1,000,000 x 10, float32": lambda: hr.combine(single, single[:, 0]),
        "`combine` and `compare`, pandas": lambda: hr.combine(frame, "e0").compare(),
        "`combine`, polars, 10,000 x 1,000": lambda: hr.combine(pl.DataFrame(wide), wide[:, 0]).weights,
        "`vote`, 1,000,000 x 5": lambda: hr.vote(labels[:, 1:], labels[:, 0]),
        "`allocate`, 1,000,000 x 10": lambda: hr.allocate(losses, method="fixed-share", switches=5),
        "`best_switching`, the same": lambda: hr.best_switching(losses, 20),
        "`fit`, 250,000 x 12 with text, polars": lambda: boost(n_estimators=100).fit(X, y),
        "`fit`, the same in pandas": lambda: boost(n_estimators=100).fit(pandas, y),
        "`fit`, 10,000 x 1,000": lambda: boost(n_estimators=50).fit(wide, wide[:, 0] > 0),
        "`fit`, 50,000 x 10, 40 classes": lambda: boost(n_estimators=20).fit(tall[: len(classes)], classes),
        "`fit`, sparse, 50,000 x 2,000": lambda: boost(n_estimators=20).fit(thin, thin[:, :200].sum(axis=1) > 0.4),
        "`predict_proba`, 250,000": lambda: model.predict_proba(pandas),
        "`explain`, 250,000": lambda: model.explain(X),
        "`to_sql`, `to_onnx`": lambda: (hr.to_sql(model), hr.to_onnx(model)),
        "`save`, `load`": lambda: (hr.save(model, "saved.json"), hr.load("saved.json")),
        "`DecisionStump`, 1,000,000 x 10": lambda: hr.DecisionStump().fit(tall, labels[:, 0]),
        "`LocationClusterer`, 1,000,000": lambda: hr.LocationClusterer(tall[:, :2], 100).fit(),
        "`solve_game`, sparse, 100,000 squared": lambda: hr.solve_game(squares, gap=1e-3).verify(),
        "`solve_lp`, packing, 100,000 squared": lambda: hr.solve_lp(
            -np.ones(rows // 10), squares, np.ones(rows // 10)
        ).verify(),
        "`hitting_set`, 50,000 discs": lambda: hr.hitting_set(sites, discs).verify(),
        "`enclosing_ball`, 10,000 x 1,000": lambda: hr.enclosing_ball(wide).verify(),
        "`minimize`, 1,000,000 variables": lambda: hr.minimize(
            lambda x: ((x - tall[:, 0]) @ (x - tall[:, 0]), 2 * (x - tall[:, 0])),
            np.zeros(rows),
            gradient=True,
            geometry="box",
            convex=True,
        ).verify(),
        "`max_flow`, 600,000 real capacities": lambda: hr.max_flow(squares, 0, 1).verify(),
        "`max_cut`, dense, 750": lambda: hr.max_cut(dense, sweeps=500).verify(),
        "`round_cut`, the same": lambda: hr.round_cut(dense, vectors),
        "`solve_qubo`, the same": lambda: hr.solve_qubo(dense, sweeps=500).verify(),
        "`read_table`, 1,000,000 x 13": lambda: hr.read_table("rows.csv"),
    }


def seconds(call):
    gc.collect()
    started = perf_counter()
    call()
    return perf_counter() - started


def table():
    runs, calls = {line: [] for line in COMMANDS}, {}
    # The first round compiles.
    for share in (0.1, 0.1, 1):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            write_files(share)
            for line, found in runs.items():
                command, started = (
                    Command([sys.executable, "-m", "hedgerow", *line.split()], os.cpu_count()),
                    perf_counter(),
                )
                found.append((command.peak_megabytes(), perf_counter() - started))
            for name, call in functions(share).items():
                calls.setdefault(name, []).append(seconds(call))
    lines = ["| command | full size | a tenth, s | full, s | a tenth, MB | full, MB |", "|---|---|--:|--:|--:|--:|"]
    for line, (_, (small_peak, small), (peak, large)) in runs.items():
        lines.append(f"| `{line}` | {COMMANDS[line]} | {small:.1f} | {large:.1f} | {small_peak:.0f} | {peak:.0f} |")
    lines += ["", "| function, at full size | a tenth, s | full, s |", "|---|--:|--:|"]
    return "\n".join(lines + [f"| {name} | {small:.2f} | {large:.2f} |" for name, (_, small, large) in calls.items()])
