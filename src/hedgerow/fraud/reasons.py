"""Why a transaction scored high, in plain words."""

import calendar
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from hedgerow.boosting.booster import Booster

MOST_REASONS = 3
# A topic that multiplies the odds by less than about 1.2 is no reason.
_LEAST_CREDIT = 0.2


class _Wording(NamedTuple):
    """Features of one topic tell the same story, so an alert gives only the weightiest of them."""

    topic: str
    known: str | Callable[[float], str]
    unknown: str = ""


_NO_HABIT = "no purchase on the card was confirmed as genuine in the last 30 days"
_NO_TERMINAL = "the terminal is not known"
_NO_FRAUD = "no fraud is known at the terminal in the last 30 days"


def _run(days: float) -> str:
    if not days:
        return "the terminal's latest label is not a fraud"
    # Rounding up would take in the last genuine label.
    whole = math.ceil(days) - 1
    span = f"in the last {whole} days" if whole > 1 else "since its last genuine one"
    return f"all of the terminal's labels {span} are frauds"


def _last_fraud(ratio: float) -> str:
    size = (
        "is not known to be unusual for its card" if ratio == 1 else f"was {ratio:,.1f} times its card's usual amount"
    )
    return f"the terminal's latest fraud {size}"


def _risk(topic: str, place: str, days: int) -> _Wording:
    known = f"{{:.1%}} of the labels from {place} in the last {days} days are frauds"
    return _Wording(topic, known, f"no label has come from {place} in the last {days} days")


def _against_mean(days: int) -> _Wording:
    known = f"the amount is {{:,.1f}} times the card's mean of the last {days} days"
    return _Wording("habit", known, f"the card made no purchase in the last {days} days")


WORDING = {
    "amount": _Wording("amount", "the amount is {:,.2f}"),
    "hour": _Wording("time", lambda hour: f"it was made between {int(hour) % 24:02}:00 and {int(hour) % 24:02}:59"),
    "weekday": _Wording("time", lambda day: f"it was made on a {calendar.day_name[int(day)]}"),
    "card_habit": _Wording("habit", "the card usually spends {:,.2f}", _NO_HABIT),
    "amount_to_habit": _Wording("habit", "the amount is {:,.1f} times what the card usually spends", _NO_HABIT),
    "amount_to_mean_7d": _against_mean(7),
    "amount_to_mean_30d": _against_mean(30),
    "card_excess_7d": _Wording(
        "spree",
        lambda excess: f"the card spent {'' if excess else 'no '}more than twice its usual amount in the last 7 days",
    ),
    "mean_7d_to_habit": _Wording(
        "spree",
        "the card's purchases of the last 7 days are {:,.1f} times their usual size",
        "the card made no purchase in the last 7 days, or has no confirmed habit",
    ),
    "card_count_1d": _Wording("velocity", "the card's other transactions in the last 24 hours: {:,.0f}"),
    "card_count_7d": _Wording("velocity", "the card's other transactions in the last 7 days: {:,.0f}"),
    "card_purchases_30d": _Wording("velocity", "the card's other purchases in the last 30 days: {:,.0f}"),
    "card_frauds_30d": _Wording("card", "frauds confirmed on the card in the last 30 days: {:,.0f}"),
    "terminal_risk_7d": _risk("terminal", "the terminal", 7),
    "terminal_frauds_30d": _Wording(
        "terminal", "frauds confirmed at the terminal in the last 30 days: {:,.0f}", _NO_TERMINAL
    ),
    "terminal_days_since_fraud": _Wording(
        "terminal", "a fraud at the terminal was confirmed {:.1f} days ago", _NO_FRAUD
    ),
    "terminal_fraud_run_days": _Wording("run", _run, _NO_TERMINAL),
    "terminal_last_fraud_to_habit": _Wording("terminal", _last_fraud, _NO_FRAUD),
    "district_risk_7d": _risk("district", "nearby terminals", 7),
    "district_risk_30d": _risk("district", "nearby terminals", 30),
}


def _in_words(name: str, value: Any) -> str:
    missing = value is None or value != value
    if name not in WORDING:
        return f"{name} is {'missing' if missing else f'{value:g}' if isinstance(value, float) else repr(str(value))}"
    _, known, unknown = WORDING[name]
    return unknown if missing else known.format(value) if isinstance(known, str) else known(value)


def reasons(model: Booster, table: pl.DataFrame) -> list[list[str]]:
    """For each row, the topics that raise its score most. The first is given however little it adds."""
    if table.is_empty():
        return []
    credits = model.explain(table).to_numpy()[:, :-1]
    topics = np.array([WORDING[name].topic if name in WORDING else f"column {name}" for name in table.columns])
    members = [np.flatnonzero(topics == topic) for topic in np.unique(topics)]
    totals = np.column_stack([credits[:, own].sum(axis=1) for own in members])
    voices = np.column_stack([own[credits[:, own].argmax(axis=1)] for own in members])
    ranked, names = np.argsort(-totals, axis=1, kind="stable")[:, :MOST_REASONS], table.columns
    return [
        [
            _in_words(names[voice[topic]], values[voice[topic]])
            for place, topic in enumerate(order)
            if not place or total[topic] >= _LEAST_CREDIT
        ]
        for values, order, total, voice in zip(table.iter_rows(), ranked, totals, voices, strict=True)
    ]
