"""Options that several commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from hedgerow.core.errors import whole_number

File = Annotated[Path, Parameter(allow_leading_hyphen=True)]
OptionalFile = Annotated[Path | None, Parameter(allow_leading_hyphen=True)]
Decimal = Literal[".", ","] | None
DateOrder = Literal["dmy", "mdy", "ymd"] | None
Header = Literal["yes", "no"] | None
Layout = Literal["scp", "rail"] | None
Names = Annotated[list[str] | None, Parameter(consume_multiple=True)]


@Parameter(name="*")
@dataclass(kw_only=True)
class Shared:
    time: str | None = None
    """The column that puts rows in order. A series' rows of equal time are all predicted before any is learned."""
    series: str | None = None
    """The column that tells series apart. Each is learned by itself."""
    delay: int | None = None
    """How many rounds late the outcomes arrive. Default: 0."""
    experts: Names = None
    """The experts' columns, separated by commas. Default: all that fit."""
    ignore: Names = None
    """Columns that are not experts, separated by commas."""
    switches: int | None = None
    """Compare with the best sequence of experts that switches this often. It also tunes fixed-share."""
    state: Path | None = None
    """Continue from this JSON file if it exists, and save to it. Needs --time."""
    out: Path | None = None
    """Write the input's rows here with a prediction column: .csv, .tsv, .csv.gz, .parquet or .xlsx."""
    out_column: str = "prediction"
    """The name of that column."""
    weights: bool = False
    """Add a column of weights for each expert to --out."""
    json: bool = False
    """Print one JSON object instead of the summary."""
    decimal: Decimal = None
    """The decimal mark, where the file leaves it open."""
    date_order: DateOrder = None
    """The order of day, month and year, where the file leaves it open."""
    jobs: int | None = None
    """Threads for many series. Default: all."""


def as_flag(answer: Header) -> bool | None:
    return None if answer is None else answer == "yes"


def as_names(given: Names) -> list[str]:
    return [name.strip() for names in given or () for name in names.split(",") if name.strip()]


def check_jobs(jobs: int | None) -> int | None:
    return None if jobs is None else whole_number("--jobs", jobs, least=1, most=4096)
