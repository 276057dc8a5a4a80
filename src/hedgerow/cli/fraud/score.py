"""`hedgerow fraud score`"""

from pathlib import Path
from typing import Any

from hedgerow.cli.options import DateOrder, Decimal, File, check_jobs
from hedgerow.cli.terminal import count, note, say_json, say_sections, working

_ALERTS_SHOWN = 10


def score(
    model: Path,
    file: File,
    /,
    *,
    alerts: Path | None = None,
    out: Path | None = None,
    out_column: str = "score",
    since: str | None = None,
    remember: bool = False,
    allow_gap: bool = False,
    jobs: int | None = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    json: bool = False,
) -> None:
    """Score new transactions, and rank the alerts with their reasons.

    Example: `hedgerow fraud score detector.json today.csv --alerts alerts.xlsx --remember`

    Args:
        model: A file that `hedgerow fraud train` saved.
        file: The new transactions, and any earlier ones whose labels have come; "-" for standard input.
        alerts: Write the ranked alerts here.
        out: Write every scored row here, with its score, and for an alert its rank and reasons.
        out_column: The name of the scores' column.
        since: Score every row from this day on. Default: from the first day that is new to the detector.
        remember: Add the file to the history in MODEL, ready for the next day.
        allow_gap: Go on although that history seems to lack transactions.
        jobs: Threads. Default: all.
        decimal: The decimal mark, where the file leaves it open.
        date_order: The order of day, month and year, where the file leaves it open.
        json: Print one JSON object instead of the summary.
    """
    import numpy as np
    import polars as pl

    from hedgerow.cli import output
    from hedgerow.cli.fraud import reading
    from hedgerow.formats.files import require_distinct
    from hedgerow.formats.saving import load_as, save
    from hedgerow.formats.tables import Sheet
    from hedgerow.formats.writing import table_writer
    from hedgerow.fraud import Detector

    require_distinct([model, file], [alerts, out])
    write_alerts, write_rows = (path and table_writer(path) for path in (alerts, out))
    detector = load_as(Detector, model, "hedgerow fraud train")
    detector.model_.set_params(n_jobs=check_jobs(jobs))
    sheet = Sheet(file, decimal=decimal, date_order=date_order, keys=[detector.settings.terminal])
    with working(), sheet.naming_places():
        scored = detector.score(
            reading.for_scoring(sheet, detector), since=since, remember=remember, allow_gap=allow_gap
        )
    ranked, done = scored.alerts.with_columns(pl.col("row") + 1), ~np.isnan(scored.scores)
    if write_rows:
        places = pl.DataFrame({"row": np.arange(1, len(done) + 1)})
        added = places.join(ranked, on="row", how="left", maintain_order="left").select(
            pl.col("rank").alias("alert_rank"), r"^reason_\d$"
        )
        amount = sheet.find(detector.settings.amount)
        write_rows(output.extended(sheet, [amount], [pl.Series(out_column, scored.scores), *added]).filter(done))
    if write_alerts:
        write_alerts(ranked)
    # Last, so that a run which fails to write its alerts can simply be repeated.
    if remember:
        save(detector, model)
    facts = {
        "rows": len(done),
        "rows_scored": int(done.sum()),
        "new_labels": scored.new_labels,
        "too_late": scored.too_late,
        "threshold": detector.threshold_,
        "alerts": ranked.to_dicts(),
    }
    if scored.too_late:
        note(f"Not scored, being older than the history reaches: {count(scored.too_late, 'new transaction')}.")
    if json:
        say_json(facts)
        return
    heading = f"{count(len(ranked), 'alert')} among {count(int(done.sum()), 'transaction')}: {detector.fitted.policy}"
    if scored.new_labels:
        heading += (
            f"\n{count(scored.new_labels, 'new label')}, {'remembered' if remember else 'used for this run only'}."
        )
    more = len(ranked) > _ALERTS_SHOWN and not alerts
    say_sections(
        [heading], *map(_lines, ranked.head(_ALERTS_SHOWN).to_dicts()), ["For all of them, give --alerts."] * more
    )


def _lines(alert: dict[str, Any]) -> list[str]:
    where = f" at terminal {alert['terminal']}" if alert["terminal"] else ""
    title = (
        f"{alert['rank']}. {alert['score']:.1%}  {alert['time']}  card {alert['card']}, {alert['amount']:,.2f}{where}"
    )
    return [title, *(f"     {reason}" for name, reason in alert.items() if name.startswith("reason_") and reason)]
