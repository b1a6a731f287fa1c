"""Loading of scenarios by name or from TOML files."""
