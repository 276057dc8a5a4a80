"""A run of each command on the examples. `{}` stands for its table."""

import polars as pl

SETUP = [
    "train customers.csv --label left --model model.json --rounds 20 --leaves 2",
    "fraud train payments.csv --budget 5 --model detector.json",
    "game penalties.csv --out game.json",
]
WITH_TABLES = {
    "combine {} --outcome demand --time date": "demand.csv",
    "vote {} --outcome result": "picks.csv",
    "allocate {}": "losses.csv",
    "train {} --label left --model new.json --rounds 10": "customers.csv",
    "predict model.json {} --label left": "customers.csv",
    "explain model.json {}": "customers.csv",
    "fraud backtest {} --budget 5 --locations terminals.csv": "payments.csv",
    "fraud train {} --budget 5 --model new.json --locations terminals.csv": "payments.csv",
    "fraud score detector.json {}": "payments_today.csv",
    "fraud summaries {} spending.csv --locations places.csv --clusters 3 --rounds 5": "spending.csv",
    "game {}": "penalties.csv",
    "cover {}": "shifts.csv",
    "flow {} --demands trips.csv": "links.csv",
    "flow links.csv --demands {}": "trips.csv",
    "flow {} --source Ashford --sink Eastgate": "links.csv",
    "ball {}": "towns.csv",
    "maxcut {}": "edges.csv",
    "verify {} game.json": "penalties.csv",
}
OTHERS = ["lp diet.mps", "sdp pentagon.dat-s", "explain model.json", "export model.json --to sql --out model.sql"]


def write_more_examples(rng):
    picks = {name: rng.choice(["home", "away"], 30) for name in ("result", "one", "two")}
    pl.DataFrame(picks).write_csv("picks.csv")
    pl.DataFrame(rng.random((30, 3)).round(2), ["bonds", "gold", "shares"]).write_csv("losses.csv")
    towns = pl.read_csv("towns.csv").rename({"town": "location"})
    towns.write_csv("places.csv")
    spending = pl.DataFrame((rng.random((40, 6)) * 3000).round(2), towns["location"].to_list())
    spending.with_columns(label=(pl.col("Dale") > 1500).cast(int)).write_csv("spending.csv")
    pl.read_csv("links.csv").rename({"capacity": "weight"}).write_csv("edges.csv")
