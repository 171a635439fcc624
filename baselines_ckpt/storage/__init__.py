"""Files: atomic commits and locks."""
