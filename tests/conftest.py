import os
from pathlib import Path

import pytest
from hypothesis import Phase, settings

# Most examples are seeds, which do not shrink.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    phases=[Phase.explicit, Phase.generate],
)
settings.load_profile("seeded")


def create_external_path_fixture(variable):
    """Return a fixture for the path in the environment `variable`. It skips if that is unset."""

    @pytest.fixture(scope="session")
    def external_path():
        return Path(os.environ.get(variable) or pytest.skip(f"{variable} is not set"))

    return external_path


landscapes = create_external_path_fixture("ESP_FIRE_LANDSCAPES")
validation = create_external_path_fixture("ESP_FIRE_VALIDATION")
peer_python = create_external_path_fixture("ESP_FIRE_PEER_PYTHON")
