"""The `hedgerow` program: its commands, and how it ends."""

import gc
import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from hedgerow import __version__
from hedgerow.cli.allocate import allocate
from hedgerow.cli.ball import ball
from hedgerow.cli.combine import combine
from hedgerow.cli.cover import cover
from hedgerow.cli.explain import explain
from hedgerow.cli.export import export
from hedgerow.cli.flow import flow
from hedgerow.cli.fraud import app as fraud
from hedgerow.cli.game import game
from hedgerow.cli.lp import lp
from hedgerow.cli.maxcut import maxcut
from hedgerow.cli.predict import predict
from hedgerow.cli.sdp import sdp
from hedgerow.cli.terminal import say
from hedgerow.cli.train import train
from hedgerow.cli.verify import verify
from hedgerow.cli.vote import vote
from hedgerow.core.errors import InputError

app = App(
    name="hedgerow",
    help="Multiplicative weights, with the proof attached.",
    version=__version__,
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)
app.command(combine, sort_key=0)
app.command(vote, sort_key=1)
app.command(allocate, sort_key=2)
app.command(train, sort_key=3)
app.command(predict, sort_key=4)
app.command(explain, sort_key=5)
app.command(export, sort_key=6)
app.command(fraud)
app.command(game, sort_key=8)
app.command(lp, sort_key=9)
app.command(cover, sort_key=10)
app.command(flow, sort_key=11)
app.command(ball, sort_key=12)
app.command(maxcut, sort_key=13)
app.command(sdp, sort_key=14)
app.command(verify, sort_key=20)


def run(arguments: Sequence[str]) -> int:
    """Run a command, and return the exit status."""
    try:
        return app(list(arguments), exit_on_error=False, print_error=False) or 0
    except (InputError, CycloptsError) as error:
        say(f"hedgerow: {error}", sys.stderr)
        return 2


def main() -> None:
    # Imports make most of a short run's objects, and scanning those for cycles takes a sixth of its time.
    gc.set_threshold(1_000_000)
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 141
    gc.freeze()
    sys.exit(status)
