"""A study: its checked config, and the runs that follow from it."""
