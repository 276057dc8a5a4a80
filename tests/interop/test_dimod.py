import unittest

import dimod
import dimod.testing
import pytest

from hedgerow.interop.dimod import Sampler


@dimod.testing.load_sampler_bqm_tests(Sampler)
class TestDimodsOwnChecks(unittest.TestCase):
    def test_api(self):
        dimod.testing.assert_sampler_api(Sampler())


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_it_finds_the_ground_state(vartype):
    model = dimod.generators.gnm_random_bqm([*"abcdefgh", (1, 2), 0], 30, vartype, random_state=1)
    model.add_linear_from(dict.fromkeys("abc", -2))
    samples, least = Sampler().sample(model, num_reads=2), dimod.ExactSolver().sample(model).first.energy
    dimod.testing.assert_sampleset_energies(samples, model)
    assert (
        len(samples) == 2
        and samples.first.energy == pytest.approx(least)
        and samples.info["lower_bound"] <= least + 1e-9
    )
