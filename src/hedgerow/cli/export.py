"""`hedgerow export`"""

from pathlib import Path
from typing import Literal

from hedgerow.cli.options import Json, Names, Report, as_names


def export(
    model: Path,
    /,
    *,
    to: Literal["sql", "onnx"],
    out: Path | None = None,
    table: str = "data",
    keep: Names = None,
    report: Report = None,
    json: Json = False,
) -> None:
    """Turn a model into an SQL query or an ONNX file, to score rows without Python.

    Example: `hedgerow export churn.json --to sql --table customers --keep id --out churn.sql`

    Args:
        model: A file that `hedgerow train` saved.
        to: The format.
        out: The file to write. Without it, SQL goes to standard output.
        table: The table that the query reads.
        keep: Columns that the query passes on, such as a key, separated by commas.
    """
    import sys

    from hedgerow.cli.examples import load_classifier
    from hedgerow.cli.terminal import say, say_json
    from hedgerow.core.errors import InputError
    from hedgerow.formats.files import replacing, require_distinct
    from hedgerow.formats.onnx import to_onnx
    from hedgerow.formats.sql import to_sql

    require_distinct([model], [out, report])
    if not out and (to == "onnx" or json):
        raise InputError(f"{'--json' if json else '--to onnx'} needs --out")
    if keep and to == "onnx":
        raise InputError("--keep applies only to SQL")
    classifier, kept = load_classifier(model), as_names(keep)
    content = to_sql(classifier, table, kept).encode() if to == "sql" else to_onnx(classifier).SerializeToString()
    if out:
        with replacing(out) as file:
            file.write(content)
    if report:
        from hedgerow.reports import boosting as pages
        from hedgerow.reports import showing

        showing.report(pages.of_classifier(classifier), report)
    if json:
        say_json({"format": to, "out": out, "bytes": len(content)})
    elif out:
        say(f"Wrote {len(content):,} bytes to {out}.")
    elif sys.stdout.isatty():
        say(content.decode())
    else:  # a pipe needs the query as it is, control characters and all
        sys.stdout.buffer.write(content)
