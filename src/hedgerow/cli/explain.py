"""`hedgerow explain`"""

from pathlib import Path

from hedgerow.cli.options import Json, OptionalFile, Reading, Report, style_of


def explain(
    model: Path,
    file: OptionalFile = None,
    /,
    *,
    out: Path | None = None,
    out_column: str = "prediction",
    report: Report = None,
    json: Json = False,
    reading: Reading | None = None,
) -> None:
    """Show what a model relies on or, given a table, why each row got its prediction.

    Example: `hedgerow explain churn.json new_customers.csv --out reasons.csv`

    Args:
        model: A file that `hedgerow train` saved.
        file: Rows to explain. Without it: the features' importances, and a stump model's scorecard.
        out: Write the rows with each feature's contribution here or, without a table, the scorecard or importances.
        out_column: The name of the prediction's column.
    """
    from hedgerow.cli import examples, reasons
    from hedgerow.cli.terminal import say, say_json, working
    from hedgerow.formats.files import require_distinct
    from hedgerow.formats.tables import Sheet
    from hedgerow.formats.writing import table_writer

    require_distinct([model, file], [out, report])
    write, classifier = out and table_writer(out), examples.load_classifier(model)
    with working():
        found = (
            reasons.of_rows(classifier, Sheet(file, **style_of(reading)), out_column)
            if file
            else reasons.of_model(classifier)
        )
    if write:
        write(found.table())
    if report:
        from hedgerow.reports import boosting as pages
        from hedgerow.reports import showing

        showing.report(
            pages.of_contributions(
                classifier, found.facts["mean_absolute_contributions"], found.facts["contributions_to"]
            )
            if file
            else pages.of_classifier(classifier),
            report,
        )
    if json:
        say_json(found.facts)
    else:
        say("\n".join(found.lines))
