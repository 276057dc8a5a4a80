"""Carrying out a job: on the whole table, in batches, or on a cluster."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from hedgerow.cli import columns, output, streaming, summary
from hedgerow.cli.job import Job, read_rounds
from hedgerow.cli.terminal import note, working
from hedgerow.experts.baselines import Tally
from hedgerow.experts.results import Result
from hedgerow.experts.voting import Voter
from hedgerow.formats.batches import OutOfOrderError
from hedgerow.formats.saving import save
from hedgerow.formats.tables import Sheet


def play(job: Job, prior: list[str] | None = None, scheduler: str | None = None) -> None:
    """The output goes before the state: if it fails, the same command can simply be run again."""
    run = _Run(job, prior or [])
    with working():
        try:
            facts = run.on_cluster(scheduler) if scheduler else run.whole() if job.sheet.part.last else run.in_batches()
        except OutOfOrderError:
            note("The rows are not in order of time, so the table is read whole.")
            job.sheet = Sheet(job.file, **job.style)
            facts = (run := _Run(job, prior or [])).whole()
    if job.shared.state:
        save(run.learner, job.shared.state)
    summary.show(facts, job.shared.json)


class _Run:
    def __init__(self, job: Job, prior: list[str]) -> None:
        self._job, (self.learner, self._experts, self._rounds) = job, job.begin(prior)
        self._facts: dict[str, Any] = {}
        self._tally: Tally | None = None

    def _output(self, sheet: Sheet, result: Result) -> pl.DataFrame:
        job = self._job
        numeric = [] if job.kind is Voter else [*filter(None, [*self._experts.values(), job.roles.get("outcomes")])]
        return output.assemble(sheet, job.roles, numeric, result, job.shared)

    def whole(self) -> dict[str, Any]:
        job, sheet, shared, learner = self._job, self._job.sheet, self._job.shared, self.learner
        with sheet.naming_places():
            result = learner.play(self._rounds, job.threads, last=not shared.state)
            comparison, facts = result.compare(shared.switches), summary.collect(sheet, job.roles, learner, result)
        if len(stranded := np.flatnonzero(result.already_learned & ~result.has_outcome)):
            note(f"No forecast for {sheet.place(int(stranded[0]))} or its like: the state is past that time.")
        if job.write:
            job.write(self._output(sheet, result))
        if shared.report:
            from hedgerow.reports import experts as pages
            from hedgerow.reports import showing

            showing.report(pages.of_result(result, comparison), shared.report)
        return facts | summary.judgement(learner.options, comparison, result.guarantee, shared.switches)

    def in_batches(self) -> dict[str, Any]:
        (self._job.write or output.discard)(self._batches())
        assert self._tally is not None
        learner = self.learner
        return self._facts | summary.judgement(learner.options, self._tally.comparison(), learner.guarantee, None)

    def _batches(self) -> Iterator[pl.DataFrame]:
        job, clocks = self._job, streaming.Clocks()
        empty = [name for name in filter(None, self._experts.values()) if not job.sheet.numbers(name).count()]
        for sheet in chain([job.sheet], job.later_sheets):
            with sheet.naming_places():
                columns.refuse_late_text(sheet, empty)
                clocks.advance(rounds := read_rounds(sheet, job.roles, self._experts))
                record = (result := self.learner.play(rounds, job.threads)).record
            self._tally = self._tally or Tally(record.settings, record.experts)
            self._tally.add(record.rows, record.played.predictions)
            self._facts = summary.merged(self._facts, summary.collect(sheet, job.roles, self.learner, result))
            if job.write:
                yield self._output(sheet, result)

    def on_cluster(self, scheduler: str) -> dict[str, Any]:
        from hedgerow.cli.cluster import combining, connection

        with connection.connected(scheduler):
            return combining.combine(self._job, self.learner)
