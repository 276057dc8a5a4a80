"""Times hedgerow beside a peer: in one run, turn about, at equal threads, with both answers checked."""

import ctypes
import os
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

from threadpoolctl import threadpool_limits


@dataclass
class Contest:
    """`check` gets both answers. It raises if either is wrong, and returns a few words on their quality."""

    name: str
    ours: Callable[[], Any]
    peer_name: str
    peer: Callable[[], Any]
    check: Callable[[Any, Any], str]
    target: float | None
    threads: int = 1
    repeats: int = 3  # with none, ours is run once to compile, and then the checked calls are the timed ones
    weighed: bool = True
    peer_scale: float = 1  # for a peer too slow to do the whole job: how many times its part that would be


@dataclass
class Reported:
    """The answer of a side that times itself, to leave out its failed tries."""

    answer: Any
    seconds: float


@dataclass
class Command:
    """A whole program as one side of a contest. Its answer is its standard output."""

    arguments: list[str]
    threads: int = 1

    def __call__(self):
        return subprocess.run(self.arguments, env=self._environment(), capture_output=True, check=True).stdout

    def _environment(self):
        limits = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS")
        return os.environ | dict.fromkeys(limits, str(self.threads))

    def peak_megabytes(self):
        peak = 0.0
        with subprocess.Popen(self.arguments, env=self._environment(), stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                peak = max(peak, _megabytes("VmHWM", process.pid))
                time.sleep(0.002)
        assert process.returncode == 0
        return peak


def _megabytes(field, process="self"):
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return next((int(line.split()[1]) / 1024 for line in lines if line.startswith(field)), 0.0)


def _peak_memory(side):
    """The most resident memory that a side adds to its process. It takes a run of its own, and Linux."""
    reset = Path("/proc/self/clear_refs")
    if not reset.exists():
        return "n/a"
    if isinstance(side, Command):
        return f"{side.peak_megabytes():.0f}"
    ctypes.CDLL(None).malloc_trim(0)  # or memory freed by an earlier call would hide this one's
    reset.write_text("5")
    before = _megabytes("VmRSS")
    side()
    return f"{max(_megabytes('VmHWM') - before, 0):.0f}"


def _timed(side):
    started = time.perf_counter()
    answer, seconds = side(), time.perf_counter() - started
    return (answer.answer, answer.seconds) if isinstance(answer, Reported) else (answer, seconds)


def turn(side):
    """The seconds of a call after the other side's turn, and of one straight after that.

    They differ where a virtual machine takes idle memory back. A long call is not repeated.
    """
    seconds = [_timed(side)[1]]
    if seconds[0] < 2:
        seconds.append(_timed(side)[1])
    return seconds[0], seconds[-1]


HEADER = """\
| benchmark | peer | ours, s | peer, s | ratio | target | ratio after idling | peak MB, ours / peer | answers |
|---|---|--:|--:|--:|--:|--:|--:|---|"""


def geometric_means(rows):
    """A line for each peer that several rows of the table share."""
    ratios = {}
    for _, _, peer, _, _, ratio, *_ in (row.split("|") for row in rows):
        ratios.setdefault(peer.strip(), []).append(float(ratio))
    return [f"- {peer}: geometric mean {geometric_mean(own):.1f}" for peer, own in ratios.items() if len(own) > 4]


def run(contest):
    """A row of the table. The first calls are checked and not timed, so compiling is left out."""
    sides = contest.ours, contest.peer
    with threadpool_limits(contest.threads):
        if not contest.repeats:
            contest.ours()
        (ours_answer, ours_time), (peer_answer, peer_time) = map(_timed, sides)
        quality = contest.check(ours_answer, peer_answer)
        turns = [(*turn(contest.ours), *turn(contest.peer)) for _ in range(contest.repeats)]
        memory = " / ".join(map(_peak_memory, sides)) if contest.weighed else ""
    ours_idle, ours, peer_idle, peer = map(
        median, zip(*turns or [(ours_time, ours_time, peer_time, peer_time)], strict=True)
    )
    peer_idle, peer = peer_idle * contest.peer_scale, peer * contest.peer_scale
    target = f"{contest.target:g}{' (missed)' * (peer / ours < contest.target)}" if contest.target else ""
    figures = f"{ours:.3g}", f"{peer:.3g}", f"{peer / ours:.1f}", target, f"{peer_idle / ours_idle:.1f}"
    return f"| {' | '.join([contest.name, contest.peer_name, *figures, memory, quality])} |"
