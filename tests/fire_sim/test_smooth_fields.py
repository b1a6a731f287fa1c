import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fire_sim.world.smooth_fields import sample_smooth_field


@given(st.integers(1, 70), st.floats(1, 300))
def test_field_equals_gaussian_blur_of_lattice_noise(size, width_cells):
    sigma = width_cells / (np.pi * np.sqrt(2))
    knots = np.arange(-2 * sigma, size + 2 * sigma, max(1.2 * sigma, 1))
    blur = np.exp(-0.5 * ((np.arange(size)[:, None] - knots) / sigma) ** 2)
    noise = np.random.default_rng(0).standard_normal((len(knots),) * 2, np.float32)
    field = sample_smooth_field(np.random.default_rng(0), size, width_cells)
    np.testing.assert_allclose(field, blur @ noise @ blur.T, atol=1e-4)
