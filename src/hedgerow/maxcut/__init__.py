"""Max cut: a proven bound from the relaxation, and a cut from its rounding, improved by annealing."""
