"""The shipped controllers: one file for each built-in scenario, trained from its recipe."""
