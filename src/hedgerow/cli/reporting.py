"""`--report`, which costs nothing unless it is given."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any


def write_report(path: Path | None, module: str, page: Callable[[Any], Any]) -> None:
    """`page` gets that module of `hedgerow.reports`, and returns the page."""
    if path:
        from hedgerow.reports.showing import report

        report(page(import_module(f"hedgerow.reports.{module}")), path)
