"""The steps that `combine`, `vote` and `allocate` share: read, resume, run, write, save and report."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from hedgerow.cli import columns, output, streaming, summary
from hedgerow.cli.options import Shared, check_jobs, style_of
from hedgerow.cli.reporting import write_report
from hedgerow.cli.terminal import abridged, note, working
from hedgerow.core.errors import InputError, unknown
from hedgerow.core.inputs import name_key
from hedgerow.experts import table
from hedgerow.experts.allocation import Allocator
from hedgerow.experts.baselines import Tally
from hedgerow.experts.combination import Combiner
from hedgerow.experts.learner import Learner
from hedgerow.experts.results import Result
from hedgerow.experts.voting import Voter
from hedgerow.formats.batches import OutOfOrderError, read_batches
from hedgerow.formats.files import require_distinct
from hedgerow.formats.saving import load, save
from hedgerow.formats.tables import Sheet
from hedgerow.formats.writing import table_writer


class Job:
    """One command's run. `kind` is the learner's class, and `options` its keywords, None where not given."""

    def __init__(self, kind: Any, options: dict[str, Any], file: Path, shared: Shared, **roles: str | None) -> None:
        require_distinct([file], [shared.out, shared.state, shared.report])
        self._kind, self._shared, self._write = kind, shared, shared.out and table_writer(shared.out)
        self._threads = check_jobs(shared.jobs)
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
        self._file = file
        self._style: dict[str, Any] = style_of(shared) | {"keys": [named.get("series")]}
        # The other commands, a report, a best sequence and an earlier state each need the whole table.
        if kind is Combiner and not (shared.report or self._resumed) and shared.switches is None:
            self._later_sheets = read_batches(file, partial(streaming.last_round, named.get("time")), **self._style)
            self._sheet = next(self._later_sheets)
        else:
            self._sheet = Sheet(file, **self._style)
        with self._sheet.naming_places():
            self._roles = {role: self._sheet.find(name) for role, name in named.items()}
        self._check_roles()

    def run(self, prior: list[str] | None = None, scheduler: str | None = None) -> None:
        """The output goes first: if it fails, the same command can simply be run again."""
        if scheduler:
            from hedgerow.cli import cluster

            learner = self._begin(prior or [])[0]
            with cluster.connected(scheduler):
                summary.show(cluster.combine(self._file, learner, self._roles, self._shared), self._shared.json)
            return
        with working():
            try:
                learner, facts = (
                    self._in_batches(prior or []) if not self._sheet.part.last else self._whole(prior or [])
                )
            except OutOfOrderError:
                note("The rows are not in order of time, so the table is read whole.")
                self._sheet = Sheet(self._file, **self._style)
                learner, facts = self._whole(prior or [])
        if self._shared.state:
            save(learner, self._shared.state)
        summary.show(facts, self._shared.json)

    def _begin(self, prior: list[str]) -> tuple[Learner[Any], dict[Any, str | None], table.Table]:
        """The learner, its experts' columns, and the first sheet's rounds."""
        sheet, roles = self._sheet, self._roles
        with sheet.naming_places():
            experts = self._choose_experts()
            unused = [name for name in sheet.cells.columns if name not in {*experts.values(), *roles.values()}]
            if "time" not in roles:
                ignored = columns.listed(sheet, self._shared.ignore)
                columns.refuse_newest_first(sheet, [name for name in unused if name not in ignored])
            rounds = self._read_rounds(sheet, experts)
        learner = self._learner(rounds, _read_prior(prior, list(experts)))
        learner.notes |= {"roles": roles, "not_experts": list(dict.fromkeys([*self._passed_over, *unused]))}
        return learner, experts, rounds

    def _output(self, sheet: Sheet, experts: dict[Any, str | None], result: Result) -> pl.DataFrame:
        numeric = [] if self._kind is Voter else [*filter(None, [*experts.values(), self._roles.get("outcomes")])]
        return output.assemble(sheet, self._roles, numeric, result, self._shared)

    def _whole(self, prior: list[str]) -> tuple[Learner[Any], dict[str, Any]]:
        shared, sheet, (learner, experts, rounds) = self._shared, self._sheet, self._begin(prior)
        with sheet.naming_places():
            result = learner.play(rounds, self._threads, last=not shared.state)
            comparison, facts = result.compare(shared.switches), summary.collect(sheet, self._roles, learner, result)
        if len(stranded := np.flatnonzero(result.already_learned & ~result.has_outcome)):
            note(f"No forecast for {sheet.place(int(stranded[0]))} or its like: the state is past that time.")
        if self._write:
            self._write(self._output(sheet, experts, result))
        write_report(shared.report, "experts", lambda pages: pages.of_result(result, comparison))
        return learner, facts | summary.judgement(learner.options, comparison, result.guarantee, shared.switches)

    def _in_batches(self, prior: list[str]) -> tuple[Learner[Any], dict[str, Any]]:
        (learner, experts, _), clocks = self._begin(prior), streaming.Clocks()
        facts: dict[str, Any] = {}
        tallies: list[Tally] = []

        def played() -> Iterator[pl.DataFrame]:
            for sheet in chain([self._sheet], self._later_sheets):
                with sheet.naming_places():
                    clocks.advance(rounds := self._read_rounds(sheet, experts))
                    record = (result := learner.play(rounds, self._threads)).record
                tallies[:] = tallies or [Tally(record.settings, record.experts)]
                tallies[0].add(record.rows, record.played.predictions)
                merged = summary.merged(facts, summary.collect(sheet, self._roles, learner, result))
                facts.clear()
                facts.update(merged)
                if self._write:
                    yield self._output(sheet, experts, result)

        (self._write or output.discard)(played())
        return learner, facts | summary.judgement(learner.options, tallies[0].comparison(), learner.guarantee, None)

    def _resume(self) -> Learner[Any]:
        path, switches = str(self._shared.state), self._shared.switches
        learner: Learner[Any] = load(path)
        if type(learner) is not self._kind:
            raise InputError(f"{path}: it holds a {type(learner).__name__}, which another command wrote")
        tuning = {"switches": switches} if switches is not None and "switches" in learner.options else {}
        for name, value in (self._options | tuning).items():
            if (kept := learner.options.get(name)) != value:
                raise InputError(f"{path}: its {name} is {kept}, not {value}; drop --{name} or start a new state")
        return learner

    def _check_roles(self) -> None:
        roles, path = self._roles, self._shared.state
        if len(set(roles.values())) < len(roles):
            raise InputError("--outcome, --series, --time and --known-at must name different columns")
        present = set(map(name_key, self._sheet.cells.columns))
        for role, name in self._earlier_roles.items():
            if name_key(name) in present - {name_key(roles[role])}:
                raise InputError(f"{path}: its column of {role} is {name!r}, not {roles[role]!r}")
        if self._resumed and self._resumed.series and (self._resumed.series == [None]) == ("series" in roles):
            raise InputError(f"{path}: it was made {'without' if 'series' in roles else 'with'} --series")

    def _learner(self, rounds: table.Table, prior: dict[Any, float]) -> Learner[Any]:
        shared, options = self._shared, self._options | ({"prior": prior} if prior else {})
        if self._resumed:
            if any(self._resumed.prior.get(name, 1.0) != weight for name, weight in prior.items()):
                raise InputError(f"{shared.state}: it was started with another --prior; drop the option or start anew")
            return self._resumed
        if options.get("method") == "fixed-share":
            options["switches"] = shared.switches
        if self._kind is Allocator and not shared.state and not shared.series:
            options["rounds"] = len(rounds.advice)
        learner: Learner[Any] = self._kind(rounds.experts, **options)
        return learner

    def _choose_experts(self) -> dict[Any, str | None]:
        """Each expert's column. One that a state knows keeps its name there, however this file spells it."""
        sheet, roles, veterans = self._sheet, self._roles, self._resumed.experts if self._resumed else []
        chosen, ignored = columns.listed(sheet, self._shared.experts), columns.listed(sheet, self._shared.ignore)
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
            if self._kind is Voter:
                candidates = columns.voters(sheet, candidates, known, roles["outcomes"])
            else:
                candidates = columns.forecasters(sheet, candidates, known, roles.get("outcomes"))
            if veterans and (joining := [column for column in candidates if column not in known]):
                note(f"Joining as new experts: {abridged(joining)}.")
        if not candidates and not (veterans and "outcomes" in roles):
            raise InputError(
                f"there are no experts: no other column holds {'labels' if self._kind is Voter else 'numbers'}"
            )
        # A file of outcomes alone can still settle rows that a state is waiting for.
        return {names[column]: column for column in candidates} or {veterans[0]: None}

    def _read_rounds(self, sheet: Sheet, experts: dict[Any, str | None]) -> table.Table:
        def values(column: str | None) -> Any:
            if column is None:
                return np.full(len(sheet.cells), np.nan)
            if self._kind is Voter:
                return columns.labels(sheet, column, self._roles["outcomes"])
            return sheet.numbers(column).to_numpy()

        readers: dict[str, Callable[[str], Any]] = {"outcomes": values, "series": sheet.text}
        data = {name: values(column) for name, column in experts.items()}
        data |= {column: readers.get(role, sheet.times)(column) for role, column in self._roles.items()}
        return table.read(data, **self._roles)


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
