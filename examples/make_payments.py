"""Generates payments.csv, payments_today.csv and terminals.csv: made-up card payments, some of them fraud.

No real data went into them. Run it from any folder to write the files again.
"""

from pathlib import Path

import numpy as np
import polars as pl

SECONDS = 86_400


def payments(rows, days, cards, terminals, seed=0, change=None):
    """Thieves skim terminals, and spend heavily on stolen cards. From the day `change` they make small night buys."""
    rng = np.random.default_rng(seed)
    day, card, terminal = (
        np.sort(rng.integers(days, size=rows)),
        rng.integers(cards, size=rows),
        rng.integers(terminals, size=rows),
    )
    second = rng.normal(0.58, 0.16, rows) % 1 * SECONDS
    amount = rng.lognormal(3.4, 0.6, cards)[card] * rng.lognormal(0, 0.35, rows)

    def in_a_spell(keys, count, share, length):
        start = np.where(rng.random(count) < share * days / length, rng.integers(-length, days, count), days)[keys]
        return (start <= day) & (day < start + length)

    stolen = in_a_spell(card, cards, 0.03, 5) & (rng.random(rows) < 0.5)
    quiet = stolen & (day >= (days if change is None else change))
    amount[stolen] *= np.where(quiet, 0.3, 4)[stolen]
    second[quiet] = rng.uniform(0, 0.25, quiet.sum()) * SECONDS
    time = np.datetime64("2026-03-02", "ms") + (day * SECONDS + second.astype(int)) * 1000
    fraud = stolen | in_a_spell(terminal, terminals, 0.012, 21)
    columns = {"time": time, "card": card, "terminal": terminal, "amount": amount.round(2), "label": fraud.astype(int)}
    return pl.DataFrame(columns).sort("time", maintain_order=True)


def positions(terminals, seed=0):
    north, east = np.random.default_rng(seed).uniform((50, 4), (52, 7), (terminals, 2)).round(4).T
    return pl.DataFrame({"terminal": range(terminals), "latitude": north, "longitude": east})


if __name__ == "__main__":
    folder, layout = Path(__file__).parent, {"datetime_format": "%Y-%m-%d %H:%M:%S"}
    log = payments(9000, 36, 200, 150, seed=2).with_columns(pl.col("card").cast(pl.String).str.zfill(4))
    today = log["time"].dt.date() == log["time"].dt.date().max()
    log.filter(~today).write_csv(folder / "payments.csv", **layout)
    log.filter(today).drop("label").write_csv(folder / "payments_today.csv", **layout)
    positions(150).write_csv(folder / "terminals.csv")
