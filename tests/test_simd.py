import numpy as np
from scipy.special import expit

from fire_sim.jit import kernel
from fire_sim.jit.simd import (
    apply_sigmoid,
    approximate_sqrt,
    create_table,
    load_row,
    store_row,
    view_as_matrix,
)


@kernel
def apply_to_rows(table):
    store_row(table, 0, apply_sigmoid(load_row(table, 0)))
    store_row(table, 1, approximate_sqrt(load_row(table, 1)))


def test_sigmoid_and_approximate_sqrt_are_within_tolerance():
    table, squares = create_table(2, 32), np.append(0, np.geomspace(1e-36, 1e30, 31))
    sums = np.append([-1e30, -41, 1e30, 20], np.linspace(-25, 16, 28)).astype(np.float32)
    view_as_matrix(table)[:] = sums, squares
    apply_to_rows(table)
    sigmoids, roots = view_as_matrix(table)
    assert table.ctypes.data % 64 == 0
    assert sigmoids[:4].tolist() == [0, 0, 1, 1]
    np.testing.assert_allclose(sigmoids[4:], expit(sums[4:].astype(float)), rtol=3e-6)
    np.testing.assert_allclose(roots[1:], np.sqrt(squares[1:]), rtol=0.035)
    assert roots[0] > 0
