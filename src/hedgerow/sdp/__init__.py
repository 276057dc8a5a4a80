"""Semidefinite programs: a barrier method, a primal-dual method on its path, and matrix multiplicative weights."""
