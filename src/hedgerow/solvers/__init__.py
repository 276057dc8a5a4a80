"""Multiplicative weights as a solver: games, linear programs, covers, geometry and mirror descent."""
