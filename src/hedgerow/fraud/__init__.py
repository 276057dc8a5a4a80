"""Fraud detection, built from boosting and the combination of experts."""

from hedgerow.fraud.backtesting import Backtest, backtest
from hedgerow.fraud.detector import Detector, Scored
from hedgerow.fraud.habits import features
from hedgerow.fraud.settings import Settings
from hedgerow.fraud.summaries import fit_summaries

__all__ = ["Backtest", "Detector", "Scored", "Settings", "backtest", "features", "fit_summaries"]
