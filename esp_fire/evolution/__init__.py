"""Evolve teams of networks for any fitness function, with ESP, CoSyNE, CMA-ES, a GA or PGPE."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
