"""The simulation of one incident from dispatch to its outcome, driven by any controller."""
