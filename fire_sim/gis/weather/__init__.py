"""Weather input: the headings, columns and timestamps of weather tables."""
