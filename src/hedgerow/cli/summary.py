"""What `combine`, `vote` and `allocate` print: the same facts, as JSON or for a person."""

from dataclasses import asdict, fields
from typing import Any

import numpy as np

from hedgerow.cli.terminal import abridged, aligned, guarantee_facts, guarantee_lines, say_json, say_sections
from hedgerow.core.guarantee import Guarantee
from hedgerow.core.words import count
from hedgerow.experts.allocation import Allocator
from hedgerow.experts.baselines import Comparison
from hedgerow.experts.learner import Learner
from hedgerow.experts.results import Allocation, Result, Vote
from hedgerow.formats.tables import Sheet

_SHOWN = 5


def judgement(
    options: dict[str, Any], comparison: Comparison, guarantee: Guarantee, switches: int | None
) -> dict[str, Any]:
    return {"options": options, **asdict(comparison), "switches": switches, "guarantee": guarantee_facts(guarantee)}


def merged(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    """What `collect` found in two batches."""
    renumbered = [own | {"row": own["row"] + earlier.get("rows", 0)} for own in later["forecasts"]]
    counts = {name: earlier.get(name, 0) + later[name] for name in later if name.startswith("rows")}
    weights = {"last_weights": earlier["last_weights"]} if "last_weights" in earlier and later["series"] == 1 else {}
    return weights | later | counts | {"forecasts": earlier.get("forecasts", []) + renumbered}


def collect(sheet: Sheet, roles: dict[str, str], learner: Learner[Any], result: Result) -> dict[str, Any]:
    predicted = ~(result.all_asleep | result.already_learned)
    facts: dict[str, Any] = {
        "experts": result.experts,
        "series": len(learner.series),
        "rows": len(predicted),
        "rows_scored": int(result.scored.sum()),
        "rows_all_asleep": int(result.all_asleep.sum()),
        "rows_already_learned": int(result.already_learned.sum()),
    }
    if isinstance(result, Vote):
        facts["mistakes"] = result.mistakes
    if isinstance(result, Allocation):
        facts["loss"] = result.loss
    order = result.order[predicted[result.order]]
    if len(order) and len(learner.series) == 1:
        if isinstance(learner, Allocator):
            key, weights = "next_weights", learner.weigh(series=learner.series[0])
        else:
            key, weights = "last_weights", result.weights[order[-1]]
        facts[key] = dict(zip(map(str, result.experts), weights.tolist(), strict=True))
    return facts | {"forecasts": forecasts(sheet, roles, order[~result.scored[order]], result.predictions)}


def forecasts(
    sheet: Sheet, roles: dict[str, str], rows: Any, predictions: Any, before: int = 0
) -> list[dict[str, Any]]:
    """For some `rows` of a sheet, which has others `before` it."""
    known: dict[str, Any] = {
        role: sheet.text(roles[role]).gather(rows).to_list() for role in ("series", "time") if role in roles
    }
    cells: dict[str, Any] = {
        "row": (rows + before + 1).tolist(),
        **known,
        "prediction": np.asarray(predictions)[rows].tolist(),
    }
    return [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]


def show(facts: dict[str, Any], as_json: bool) -> None:
    if as_json:
        say_json(facts)
        return
    sections = [
        _heading(facts),
        _scores(facts),
        guarantee_lines(facts["guarantee"]),
        _weights(facts),
        _forecasts(facts["forecasts"]),
    ]
    say_sections(*sections)


def _heading(facts: dict[str, Any]) -> list[str]:
    series = f" in {facts['series']:,} series" if facts["series"] > 1 else ""
    size = f"{count(len(facts['experts']), 'expert')}, {count(facts['rows'], 'row')}"
    lines = [f"{facts['options']['method']}: {size}{series}", f"Experts: {abridged(facts['experts'])}"]
    if asleep := facts["rows_all_asleep"]:
        lines.append(f"No prediction for {count(asleep, 'row')} in which all experts slept.")
    if learned := facts["rows_already_learned"]:
        lines.append(f"Skipped {count(learned, 'row')} from times that the state has already learned.")
    return lines


def _scores(facts: dict[str, Any]) -> list[str]:
    if not facts["scores"]:
        return [facts["verdict"]]
    rows = Comparison(*(facts[field.name] for field in fields(Comparison))).rows(facts["switches"])
    mistakes = f", with {count(facts['mistakes'], 'mistake')}" if "mistakes" in facts else ""
    metric = facts["metric"][0].upper() + facts["metric"][1:]
    return [
        f"{metric} over {count(facts['rows_scored'], 'row')}{mistakes}:",
        *aligned(rows),
        facts["verdict"],
    ]


def _weights(facts: dict[str, Any]) -> list[str]:
    when = "next" if "next_weights" in facts else "last"
    heaviest = sorted(facts.get(f"{when}_weights", {}).items(), key=lambda item: -item[1])[:_SHOWN]
    shown = [(name, f"{weight:.3f}") for name, weight in heaviest if weight >= 0.0005]
    return [f"Heaviest weights in the {when} round:", *aligned(shown)] if shown else []


def _forecasts(forecasts: list[dict[str, Any]]) -> list[str]:
    if not forecasts:
        return []
    rows = [
        (" ".join(filter(None, [row.get("series"), row.get("time", f"row {row['row']}")])), row["prediction"])
        for row in forecasts[-_SHOWN:]
    ]
    more = f" (the last {_SHOWN}; --out gets all)" if len(forecasts) > _SHOWN else ""
    return [f"Forecasts for {count(len(forecasts), 'row')} with no outcome yet{more}:", *aligned(rows)]
