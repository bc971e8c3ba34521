"""Photographs and masks: reading, field of view, normalisation, overlays."""
