"""Flows in networks: one commodity exactly, and many by multiplicative weights."""
