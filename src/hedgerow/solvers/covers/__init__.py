"""Set cover and hitting set."""
