"""The program as a process: signals, a full disk, and a terminal."""

import os
import pty
import resource
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

PROGRAM = [sys.executable, "-m", "hedgerow"]
COMBINE = "combine demand.csv --outcome demand --time date"


@pytest.mark.parametrize(
    "output", ["--out a.csv", "--out a.parquet", "--out a.xlsx", "--state a.json", "--report a.html"]
)
def test_a_full_disk_leaves_the_earlier_file(hedgerow, output):
    hedgerow(f"{COMBINE} {output}")
    earlier = Path(output.split()[1]).read_bytes()
    failed = subprocess.run(
        PROGRAM + f"{COMBINE} {output}".split(),
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
    )
    assert failed.returncode == 2 and "cannot be written" in failed.stderr and "Traceback" not in failed.stderr
    assert Path(output.split()[1]).read_bytes() == earlier and not list(Path().glob(".*.part"))


@pytest.mark.parametrize(("sent", "status"), [("SIGKILL", -signal.SIGKILL), ("SIGINT", 130)])
def test_a_signal_during_a_write_leaves_the_earlier_file(sent, status):
    Path("out.csv").write_text("earlier")
    script = (
        f"import os, signal, hedgerow.__main__ as m; os.fsync = lambda _: signal.raise_signal(signal.{sent}); m.main()"
    )
    ended = subprocess.run([sys.executable, "-c", script, *COMBINE.split(), "--out", "out.csv"], capture_output=True)
    assert (ended.returncode, Path("out.csv").read_text()) == (status, "earlier") and b"Traceback" not in ended.stderr
    assert sent == "SIGKILL" or not list(Path().glob(".*.part"))


def test_a_terminal_shows_progress_and_ctrl_c_gives_the_bracket(hedgerow):
    hedgerow("cover shifts.csv")
    reader, terminal = pty.openpty()
    line, shown, deadline = [*PROGRAM, "cover", "shifts.csv", "--seconds", "100"], b"", time.monotonic() + 90
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        with suppress(OSError):
            while b"Searching" not in shown and time.monotonic() < deadline:
                shown += os.read(reader, 4096)
        process.send_signal(signal.SIGINT)
        out = process.communicate()[0]
    os.close(reader)
    assert b"Searching" in shown and b"from 168 to 202" in out and process.returncode == 0


def test_a_pipe_shows_no_progress(hedgerow):
    hedgerow("cover shifts.csv")
    assert subprocess.run([*PROGRAM, "cover", "shifts.csv", "--seconds", "1.5"], capture_output=True).stderr == b""


def test_the_everyday_commands_do_not_wait_for_scikit_learn():
    lines = [
        "train customers.csv --label left --model m.json",
        "predict m.json customers.csv --label left",
        "explain m.json customers.csv",
        "export m.json --to sql",
        "fraud train payments.csv --model d.json",
        "fraud score d.json payments_today.csv",
    ]
    script = f"import sys, hedgerow.cli.app as app; print([app.run(own.split()) for own in {lines}], *sys.modules)"
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.splitlines()[-1]
    assert printed.startswith(str([0] * len(lines))) and "sklearn" not in printed
