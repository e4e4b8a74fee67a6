import gc

import numpy as np
import pytest
from numba import njit

from bayesreduce.core.jit import REORDER_SUMS
from bayesreduce.density.mixture_loops import TILE, _relative_densities


def test_a_subroutine_keeps_its_own_arithmetic_under_a_caller_that_reorders_sums():
    """Reordered, the exponential's rounding step would leave only whole powers of two."""

    @njit(fastmath=REORDER_SUMS)
    def caller(costs, lowest, sums):
        _relative_densities(costs, len(costs), lowest, sums, 0, 0)

    costs = np.random.default_rng(0).uniform(0, 5, (3, TILE)).astype(np.float32)
    expected = np.exp(costs.min(axis=0) - costs)
    caller(costs, *np.empty((2, 1, TILE), np.float32))
    np.testing.assert_allclose(costs, expected, rtol=1e-5)


@pytest.mark.parametrize("was_enabled", [True, False])
@pytest.mark.parametrize("module", ["bayesreduce.density", "users_script"])
def test_the_collector_pauses_only_for_this_package_and_is_left_as_it_was(was_enabled, module):
    from numba.core import event

    seen = []

    class Watch(event.Listener):
        def on_start(self, _):
            seen.append(gc.isenabled())

        def on_end(self, _):
            pass

    def loop(x):
        return x.missing_attribute

    loop.__module__ = module
    (gc.enable if was_enabled else gc.disable)()
    try:
        with event.install_listener("numba:compile", Watch()), pytest.raises(Exception, match="missing_attr"):
            njit(loop)(1)
        assert gc.isenabled() == was_enabled
    finally:
        gc.enable()
    assert seen[0] == (was_enabled and module == "users_script")
