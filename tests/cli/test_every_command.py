"""What all commands promise: files as people save them, a report, and help with an example."""

import gzip
import io
import os
import re
import shlex
import shutil
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from hedgerow.cli.app import run
from tests.cli import commands


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder, earlier = tmp_path_factory.mktemp("prepared"), Path.cwd()
    shutil.copytree(Path(__file__).parents[2] / "examples", folder, dirs_exist_ok=True)
    os.chdir(folder)
    commands.write_more_examples(np.random.default_rng(0))
    with redirect_stdout(io.StringIO()):
        assert [run(line.split()) for line in commands.SETUP] == [0] * len(commands.SETUP)
    os.chdir(earlier)
    return folder


@pytest.fixture(autouse=True)
def with_models(prepared, in_a_folder_with_the_examples):
    shutil.copytree(prepared, ".", dirs_exist_ok=True)


def european(text):
    grouped = re.sub(r"(?<=,)(\d)(\d{3}\.\d+)", r"\1'\2", text)
    return re.sub(r"(?<=\d)\.(?=\d)", ",", grouped.replace(",", ";")).replace("'", ".")


def untidy(text):
    header, first, *rest = text.splitlines()
    return "\r".join(["Export of 2026", "", header.replace(",", " , ") + ",", first + ",", "", *rest, ",,"])


def as_bytes(write, text):
    write(pl.read_csv(text.encode(), infer_schema=False), stream := io.BytesIO())
    return stream.getvalue()


FORMS = {
    "european": lambda text: ("sep=;\r\n" + european(text).replace("\n", "\r\n")).encode("utf-8-sig"),
    "tabs in UTF-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "untidy, in a code page": lambda text: untidy(text).replace("Export", "Pr\u00e9vision").encode("cp1252"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "Parquet": lambda text: as_bytes(pl.DataFrame.write_parquet, text),
    "Excel": lambda text: as_bytes(pl.DataFrame.write_excel, text),
}


@pytest.mark.parametrize("line", commands.WITH_TABLES)
def test_each_form_of_a_table_gives_the_clean_result(hedgerow, monkeypatch, line):
    def result(file, options=""):
        return hedgerow(f"{line.format(file)} {options} --json") | {"seconds": 0}

    text = Path(commands.WITH_TABLES[line]).read_text()
    clean = result(commands.WITH_TABLES[line])
    for form, convert in FORMS.items():
        if form != "Excel" or len(text) < 100_000:
            Path("saved").write_bytes(convert(text))
            assert result("saved") == clean, form
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert result("-") == clean

    header, *rows = text.splitlines()
    numeric = [bool(re.fullmatch(r"[\d.]+", cell)) for cell in rows[0].split(",")]
    strays = {"totals": [header, *rows, "Total" + ",1" * header.count(",")]}
    if any(numeric):
        strays["units"] = [header, ",".join("kg" * own for own in numeric), *rows]
    for kind, lines in strays.items():
        Path("saved").write_text("\n".join(lines) + "\n")
        message = hedgerow(line.format("saved"), status=2)
        assert (
            re.search(rf"line \d+.*{kind} row.*--drop {kind}", message) and result("saved", f"--drop {kind}") == clean
        )


@pytest.mark.parametrize(
    "line", [*(line.format(file) for line, file in commands.WITH_TABLES.items()), *commands.OTHERS]
)
def test_the_report(hedgerow, line):
    hedgerow(f"{line} --report page.html")
    page = Path("page.html").read_text(encoding="utf-8")
    assert "<svg" in page and 'id="claim"' in page and len(page) < 400_000
    assert not re.search(r'<script|(src|href)="(?!#|data:)', page)
    assert "must end in .html" in hedgerow(f"{line} --report page.csv", status=2)
    assert "no such folder" in hedgerow(f"{line} --report nowhere/page.html", status=2)


@pytest.mark.parametrize("line", [*commands.WITH_TABLES, *commands.OTHERS])
def test_the_help_has_an_example(capsys, line):
    words = shlex.split(line)[: 1 + line.startswith("fraud")]
    run([*words, "--help"])
    assert f"Example: hedgerow {' '.join(words)}" in capsys.readouterr().out
    run(["--help"])
    assert words[0] in capsys.readouterr().out
