"""Evolved, scripted and user-defined controllers."""

import lazy_loader

_get_stub_attribute, _, _STUB_NAMES = lazy_loader.attach_stub(__name__, __file__)
__all__ = [*_STUB_NAMES, "FunctionController", "View"]


def __getattr__(name: str) -> object:
    # lazy_loader cannot export names of another package, and an eager import would load numba.
    if name == "FunctionController":
        from fire_sim.tasks.function_controller import FunctionController

        return FunctionController
    if name == "View":
        from fire_sim.tasks.view import View

        return View
    return _get_stub_attribute(name)


def __dir__() -> list[str]:
    return __all__
