"""`hedgerow fraud`, and its commands."""

from cyclopts import App

from hedgerow.cli.fraud.backtest import backtest
from hedgerow.cli.fraud.score import score
from hedgerow.cli.fraud.summaries import summaries
from hedgerow.cli.fraud.train import train

app = App(
    name="fraud",
    help="""Find fraud in card transactions: backtest a detector, train it, and score new days.

    Example: `hedgerow fraud backtest payments.csv --label-delay 7`
    """,
)
app.command(backtest, sort_key=0)
app.command(train, sort_key=1)
app.command(score, sort_key=2)
app.command(summaries, sort_key=3)
