"""Double pole balancing, the standard check of an ESP implementation."""
