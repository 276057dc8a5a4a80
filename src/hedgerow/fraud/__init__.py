"""Fraud detection, built from boosting and the combination of experts."""

from typing import TYPE_CHECKING, Any

from hedgerow.fraud.backtesting import Backtest, backtest
from hedgerow.fraud.detector import Detector, Scored
from hedgerow.fraud.habits import features
from hedgerow.fraud.settings import Settings

if TYPE_CHECKING:
    from hedgerow.fraud.summaries import fit_summaries

__all__ = ["Backtest", "Detector", "Scored", "Settings", "backtest", "features", "fit_summaries"]


def __getattr__(name: str) -> Any:
    """Only `fit_summaries` needs scikit-learn, which is slow to import."""
    if name != "fit_summaries":
        raise AttributeError(f"module 'hedgerow.fraud' has no attribute {name!r}")
    from hedgerow.fraud.summaries import fit_summaries

    return fit_summaries
