"""Skip conditions for packages that some supported Python versions lack."""

import pytest


def require_pettingzoo(module_name="pettingzoo"):
    """Return the module `module_name`, or skip the test if PettingZoo is not installed."""
    reason = "PettingZoo does not support this Python version yet; use Python 3.14"
    return pytest.importorskip(module_name, reason=reason)
