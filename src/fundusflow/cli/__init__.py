"""Thin commands. The rules call these, and heavy imports wait until one runs."""
