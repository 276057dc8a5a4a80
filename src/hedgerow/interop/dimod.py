"""A dimod sampler."""

from typing import Any

import numpy as np
from scipy import sparse

from hedgerow.core.errors import whole_number
from hedgerow.core.extras import needing
from hedgerow.maxcut.qubo import solve_qubo

with needing("dimod"):
    import dimod


class Sampler(dimod.Sampler):  # type: ignore[misc]
    """Minimises a binary quadratic model. The sample set's `info` has a proven `lower_bound` on its energy."""

    @property
    def parameters(self) -> dict[str, list[str]]:
        return {name: [] for name in ("num_reads", "seconds", "sweeps", "seed", "n_jobs")}

    @property
    def properties(self) -> dict[str, Any]:
        return {}

    def sample(self, bqm: Any, *, num_reads: int = 1, seed: int | None = 0, **options: Any) -> Any:
        """Each read is a run of `solve_qubo` with a seed of its own, and with `seconds`, `sweeps` and `n_jobs`."""
        options, variables = self.remove_unknown_kwargs(**options), list(bqm.variables)
        binary = dimod.BinaryQuadraticModel(bqm, dtype=np.float64).change_vartype("BINARY")
        linear, (rows, columns, values), offset = binary.to_numpy_vectors(variables)
        matrix = sparse.coo_array((values, (rows, columns)), shape=(len(variables),) * 2) + sparse.diags_array(linear)
        runs = [
            solve_qubo(matrix, offset=offset, seed=whole_number("seed", seed or 0, most=2**63) + read, **options)
            for read in range(whole_number("num_reads", num_reads, least=1))
        ]
        samples = np.array([run.primal for run in runs], dtype=np.int8)
        info = {"lower_bound": max(run.lower for run in runs), "optimal": any(run.status == "solved" for run in runs)}
        samples = 2 * samples - 1 if bqm.vartype is dimod.SPIN else samples
        return dimod.SampleSet.from_samples_bqm((samples, variables), bqm, info=info)
