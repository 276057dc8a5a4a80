"""Generates graph.txt: 120 random points, each joined to its six nearest.

Run it from any folder to write the file again.
"""

from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

points = np.random.default_rng(0).random((120, 2))
nearest = KDTree(points).query(points, 7)[1][:, 1:]
edges = sorted({tuple(sorted((one + 1, other + 1))) for one, row in enumerate(nearest) for other in row})
lines = [f"{len(points)} {len(edges)}", *(f"{one} {other} 1" for one, other in edges)]
Path(__file__).with_name("graph.txt").write_text("\n".join(lines) + "\n")
