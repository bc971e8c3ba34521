"""Scores at native resolution, with their intervals."""
