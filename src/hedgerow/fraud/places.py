"""Locations on a map or on the globe, and their clusters."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from hedgerow.core.arrays import Floats, Indices
from hedgerow.core.errors import InputError, refuse_rows, whole_number
from hedgerow.core.inputs import as_frame, as_numbers, name_key
from hedgerow.core.jit import allocating_jit
from hedgerow.core.partition import root_of
from hedgerow.fraud.columns import Columns, places_among
from hedgerow.fraud.spanning import spanning_tree

EARTH_RADIUS_KM = 6371.0088
_GLOBE, _PLANE = (("latitude", "lat"), ("longitude", "lon", "long", "lng")), (("x",), ("y",))


def coordinate_columns(names: list[Any]) -> tuple[list[Any], bool]:
    """The two columns that give a position, and whether they are latitude and longitude."""
    known = {name_key(name): name for name in names}
    for axes in (_GLOBE, _PLANE):
        found = [next((known[word] for word in words if word in known), None) for words in axes]
        if None not in found:
            return found, axes is _GLOBE
    raise InputError("the locations need the columns x and y, or latitude and longitude")


@allocating_jit
def _merge(edges: Indices, clusters: int, largest: int) -> Indices:
    """Join along the edges in turn until `clusters` are left, passing over any that would make one too large.

    That leaves splinters between full clusters, and further passes give each to its nearest neighbour.
    """
    parents, sizes = np.arange(len(edges) + 1, dtype=np.int32), np.ones(len(edges) + 1, dtype=np.int32)
    left = len(parents)
    for splinter in (0, largest // 16, largest // 8, largest // 4):
        for edge in edges:
            one, other = root_of(parents, edge[0]), root_of(parents, edge[1])
            fits = sizes[one] + sizes[other] <= largest or min(sizes[one], sizes[other]) <= splinter
            if left > clusters and one != other and fits:
                parents[max(one, other)], sizes[min(one, other)] = min(one, other), sizes[one] + sizes[other]
                left -= 1
    labels, found = np.empty_like(parents), 0
    for point in range(len(parents)):
        root = root_of(parents, point)
        labels[point] = found if root == point else labels[root]
        found += root == point
    return labels


class Map:
    """Positions, as an array of two columns or a table with named ones, and their spanning tree."""

    def __init__(self, locations: Any, geographic: bool | None = None) -> None:
        frame, names = as_frame(locations), None
        self._table: Columns | None = None
        if isinstance(locations, dict) or (frame is not None and any(isinstance(name, str) for name in frame.columns)):
            table = Columns(locations, "the locations")
            names, on_globe = coordinate_columns(table.names)
            self._table = table
            geographic = on_globe if geographic is None else geographic
            locations = np.column_stack([table.numbers(name) for name in names])
        cells = locations if isinstance(locations, np.ndarray) else np.array(locations, dtype=object)
        if cells.ndim != 2 or cells.shape[1] != 2 or not len(cells):
            raise InputError(
                f"the locations must be one or more pairs of coordinates, but their shape is {cells.shape}"
            )
        self.positions, self.geographic = as_numbers(cells), bool(geographic)
        for axis, limit in enumerate((90, 360) if geographic else (1e100, 1e100)):
            cause = f"a coordinate is missing or out of range: it must be a number from {-limit:g} to {limit:g}"
            refuse_rows(~(np.abs(self.positions[:, axis]) <= limit), cause, names[axis] if names else axis)

    def __len__(self) -> int:
        return len(self.positions)

    def in_order_of(self, names: list[str]) -> "Map":
        """The map with a location for each name, if a column of its table holds those. Otherwise, as it is."""
        if (table := self._table) is None:
            return self
        for column in [own for own in table.names if own not in coordinate_columns(table.names)[0]]:
            values, codes = table.distinct(column)
            rows = {str(values[code]): row for row, code in enumerate(codes)}
            if not rows.keys().isdisjoint(names):
                if lost := [name for name in names if name not in rows]:
                    raise InputError("no location has this name", column=lost[0])
                return Map(self.positions[[rows[name] for name in names]], self.geographic)
        return self

    def _in_space(self) -> Floats:
        if not self.geographic:
            return np.column_stack([self.positions, np.zeros(len(self))])
        north, east = np.radians(self.positions.T)
        return np.column_stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])

    @cached_property
    def edges(self) -> Indices:
        """On the globe, chords are in the same order as the arcs over them."""
        return spanning_tree(self._in_space())

    @property
    def lengths(self) -> Floats:
        ends = self._in_space()[self.edges]
        chords: Floats = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1)
        return 2 * EARTH_RADIUS_KM * np.arcsin(np.minimum(chords / 2, 1)) if self.geographic else chords

    def clusters(self, count: Any, *, even: bool = False) -> Indices:
        """Each location's cluster, numbered by their lowest locations.

        Single linkage chains most of an evenly spread map into one cluster. With `even`, a cluster of 1.5 times the
        mean size takes in only splinters, and there may be a few more than `count`.
        """
        count = whole_number("the number of clusters", count, least=1, most=len(self))
        return _merge(self.edges, count, math.ceil(1.5 * len(self) / count) if even else len(self))


@dataclass(frozen=True, eq=False)
class Districts:
    """The cluster of each terminal that has a location. The map is not saved."""

    terminals: pl.Series
    clusters: Indices
    area: Map | None = None

    @classmethod
    def of(cls, locations: Any, terminal: str, count: int | None) -> "Districts":
        table = Columns(locations, "the locations")
        column = key_column(table.names, terminal)
        names, codes = table.keys(column)
        _, first = np.unique(codes, return_index=True)
        area = Map(locations)
        for bad in (codes == len(names), (area.positions != area.positions[first[codes]]).any(axis=1)):
            refuse_rows(bad, "each location needs a terminal of its own", column)
        # In the order of the names, so that the order of the table's rows breaks no tie.
        area = Map(area.positions[first], area.geographic)
        return cls(names, area.clusters(round(math.sqrt(len(area))) if count is None else count, even=True), area)

    def lookup(self, terminals: pl.Series) -> Indices:
        """The cluster of each terminal and then of a missing one. Those without a location get one past the last."""
        places = np.append(places_among(self.terminals, terminals), len(self.terminals))
        return np.append(self.clusters, self.clusters.max() + 1).take(places)


def key_column(names: list[Any], preferred: str) -> Any:
    """The column of a locations table that says whose position each is."""
    others = [name for name in names if name not in coordinate_columns(names)[0]]
    for wanted in (preferred, "terminal", "location", "id", "name"):
        if found := [name for name in others if name_key(name) == name_key(wanted)]:
            return found[0]
    if len(others) != 1:
        raise InputError(f"the locations need a column named {preferred!r}")
    return others[0]
