"""Setting up `combine`, `vote` and `allocate`: the state, the columns and their roles, and the learner."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from hedgerow.cli import columns, streaming
from hedgerow.cli.options import Shared, check_jobs, style_of
from hedgerow.cli.terminal import abridged, note
from hedgerow.core.errors import InputError, unknown
from hedgerow.core.inputs import name_key
from hedgerow.experts import table
from hedgerow.experts.allocation import Allocator
from hedgerow.experts.combination import Combiner
from hedgerow.experts.learner import Learner
from hedgerow.experts.voting import Voter
from hedgerow.formats.batches import read_batches
from hedgerow.formats.files import require_distinct
from hedgerow.formats.saving import load
from hedgerow.formats.tables import Sheet
from hedgerow.formats.writing import table_writer


class Job:
    """One command's run. `kind` is the learner's class, and `options` its keywords, None where not given."""

    def __init__(self, kind: Any, options: dict[str, Any], file: Path, shared: Shared, **roles: str | None) -> None:
        require_distinct([file], [shared.out, shared.state, shared.report])
        self.kind, self.shared, self.write = kind, shared, table_writer(shared.out) if shared.out else None
        self.threads = check_jobs(shared.jobs)
        self._options = {
            name: value for name, value in (options | {"delay": shared.delay}).items() if value is not None
        }
        self._resumed = self._resume() if shared.state and shared.state.exists() else None
        notes = self._resumed.notes if self._resumed else {}
        self._earlier_roles, self._passed_over = notes.get("roles", {}), notes.get("not_experts", [])
        given = roles | {"series": shared.series, "time": shared.time}
        named = self._earlier_roles | {role: name for role, name in given.items() if name is not None}
        if shared.state and "time" not in named:
            raise InputError("--state needs --time, by which a row seen twice is recognised; any rising number will do")
        if "known_at" in named and "time" not in named:
            raise InputError("--known-at needs --time")
        self.file = file
        self.style: dict[str, Any] = style_of(shared) | {"keys": [named.get("series")]}
        # The other commands, a report, a best sequence and an earlier state each need the whole table.
        if kind is Combiner and not (shared.report or self._resumed) and shared.switches is None:
            self.later_sheets = read_batches(file, partial(streaming.last_round, named.get("time")), **self.style)
            self.sheet = next(self.later_sheets)
        else:
            self.sheet = Sheet(file, **self.style)
        with self.sheet.naming_places():
            self.roles = {role: self.sheet.find(name) for role, name in named.items()}
        self._check_roles()

    def begin(self, prior: list[str]) -> tuple[Learner[Any], dict[Any, str | None], table.Table]:
        """The learner, its experts' columns, and the first sheet's rounds."""
        sheet, roles = self.sheet, self.roles
        with sheet.naming_places():
            experts = self._choose_experts()
            unused = [name for name in sheet.cells.columns if name not in {*experts.values(), *roles.values()}]
            if "time" not in roles:
                ignored = columns.listed(sheet, self.shared.ignore)
                columns.refuse_newest_first(sheet, [name for name in unused if name not in ignored])
            rounds = read_rounds(sheet, roles, experts, self.kind is Voter)
        learner = self._learner(rounds, _read_prior(prior, list(experts)))
        learner.notes |= {"roles": roles, "not_experts": list(dict.fromkeys([*self._passed_over, *unused]))}
        return learner, experts, rounds

    def _resume(self) -> Learner[Any]:
        path, switches = str(self.shared.state), self.shared.switches
        learner: Learner[Any] = load(path)
        if type(learner) is not self.kind:
            raise InputError(f"{path}: it holds a {type(learner).__name__}, which another command wrote")
        tuning = {"switches": switches} if switches is not None and "switches" in learner.options else {}
        for name, value in (self._options | tuning).items():
            if (kept := learner.options.get(name)) != value:
                raise InputError(f"{path}: its {name} is {kept}, not {value}; drop --{name} or start a new state")
        return learner

    def _check_roles(self) -> None:
        roles, path = self.roles, self.shared.state
        if len(set(roles.values())) < len(roles):
            raise InputError("--outcome, --series, --time and --known-at must name different columns")
        present = set(map(name_key, self.sheet.cells.columns))
        for role, name in self._earlier_roles.items():
            if name_key(name) in present - {name_key(roles[role])}:
                raise InputError(f"{path}: its column of {role} is {name!r}, not {roles[role]!r}")
        if self._resumed and self._resumed.series and (self._resumed.series == [None]) == ("series" in roles):
            raise InputError(f"{path}: it was made {'without' if 'series' in roles else 'with'} --series")

    def _learner(self, rounds: table.Table, prior: dict[Any, float]) -> Learner[Any]:
        shared, options = self.shared, self._options | ({"prior": prior} if prior else {})
        if self._resumed:
            if any(self._resumed.prior.get(name, 1.0) != weight for name, weight in prior.items()):
                raise InputError(f"{shared.state}: it was started with another --prior; drop the option or start anew")
            return self._resumed
        if options.get("method") == "fixed-share":
            options["switches"] = shared.switches
        if self.kind is Allocator and not shared.state and not shared.series:
            options["rounds"] = len(rounds.advice)
        learner: Learner[Any] = self.kind(rounds.experts, **options)
        return learner

    def _choose_experts(self) -> dict[Any, str | None]:
        """Each expert's column. One that a state knows keeps its name there, however this file spells it."""
        sheet, roles, veterans = self.sheet, self.roles, self._resumed.experts if self._resumed else []
        chosen, ignored = columns.listed(sheet, self.shared.experts), columns.listed(sheet, self.shared.ignore)
        if clash := set(chosen) & set(roles.values()):
            raise InputError("it cannot be an expert too", column=clash.pop())
        spellings = {name_key(name): name for name in veterans if name not in sheet.cells.columns}
        names = {
            name: name if name in veterans else spellings.pop(name_key(name), name) for name in sheet.cells.columns
        }
        candidates = [column for column in chosen or names if column not in ignored and column not in roles.values()]
        if not chosen:
            known, barred = (
                {column for column in candidates if names[column] in veterans},
                set(map(name_key, self._passed_over)),
            )
            candidates = [column for column in candidates if column in known or name_key(column) not in barred]
            if self.kind is Voter:
                candidates = columns.voters(sheet, candidates, known, roles["outcomes"])
            else:
                candidates = columns.forecasters(sheet, candidates, known, roles.get("outcomes"))
            if veterans and (joining := [column for column in candidates if column not in known]):
                note(f"Joining as new experts: {abridged(joining)}.")
        if not candidates and not (veterans and "outcomes" in roles):
            raise InputError(
                f"there are no experts: no other column holds {'labels' if self.kind is Voter else 'numbers'}"
            )
        # A file of outcomes alone can still settle rows that a state is waiting for.
        return {names[column]: column for column in candidates} or {veterans[0]: None}


def read_rounds(
    sheet: Sheet, roles: dict[str, str], experts: dict[Any, str | None], voting: bool = False
) -> table.Table:
    def values(column: str | None) -> Any:
        if column is None:
            return np.full(len(sheet.cells), np.nan)
        if voting:
            return columns.labels(sheet, column, roles["outcomes"])
        return sheet.numbers(column).to_numpy()

    readers: dict[str, Callable[[str], Any]] = {"outcomes": values, "series": sheet.text}
    data = {name: values(column) for name, column in experts.items()}
    data |= {column: readers.get(role, sheet.times)(column) for role, column in roles.items()}
    return table.read(data, **roles)


def _read_prior(entries: list[str], experts: list[Any]) -> dict[Any, float]:
    by_key = {name_key(name): name for name in experts}
    prior = {}
    for entry in (part for listed in entries for part in listed.split(",")):
        name, _, weight = entry.rpartition("=")
        number = pl.Series([weight.strip()]).cast(pl.Float64, strict=False).item()
        if not name or number is None:
            raise InputError(f"--prior takes NAME=WEIGHT, not {entry!r}")
        if name_key(name) not in by_key:
            raise unknown("expert", name, experts)
        prior[name if name in experts else by_key[name_key(name)]] = number
    return prior
