"""`--scheduler`: the workers read the Parquet files themselves, so they must see the same path."""

# First, so that a missing extra is named.
import hedgerow.interop.dask  # noqa: F401
