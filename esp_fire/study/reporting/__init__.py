"""Statistics, tables, figures and reports of a study."""
