"""The public benchmark data, which cannot ship with the project."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

FOLDER = Path(os.environ.get("HEDGEROW_DATA", Path(__file__).parents[2] / "shared" / "data"))
NUMERIC_SETS = ["covid_us_deaths", "electric_load", "epf_germany", "epl_home_win", "france_load_covid"]


def forecasts(name):
    """A set's advice and outcomes."""
    frame = pl.read_csv(FOLDER / "forecasts" / f"{name}.csv", infer_schema_length=None)
    return frame[:, 2:].to_numpy(), frame["outcome"].to_numpy()


def reference_rmse(name, method):
    return pl.read_csv(FOLDER / "forecasts" / "reference.csv").filter(dataset=name, method=method)["rmse"].item()


TABLES = ["adult", "letter", "sales_inspected", "satimage", "spambase", "ulb_creditcard_sample", "vehicle_claims"]


def table(name):
    """A classification table's training features and labels, and its test ones, with text as categories."""
    features = pd.read_csv(FOLDER / "tables" / f"{name}.csv.gz").drop(columns="Time", errors="ignore")
    labels = features.pop("label").to_numpy()
    features = features.astype(dict.fromkeys(features.select_dtypes(exclude="number"), "category"))
    rows = np.arange(len(labels))
    test = rows % 4 == 3 if lightgbm_reference(name)["split"] == "mod4" else rows >= len(rows) - len(rows) // 4
    return features[~test], labels[~test], features[test], labels[test]


def lightgbm_reference(name):
    return (
        pl.read_csv(FOLDER / "tables" / "reference.csv").filter(table=name, model="lightgbm_default").row(0, named=True)
    )


def references(folder):
    path = FOLDER / folder / "reference.csv"
    return pl.read_csv(path, infer_schema=False).to_dicts() if path.exists() else []
