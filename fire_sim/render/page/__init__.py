"""The replay page: one HTML file with its data, scripts and styles inline."""
