"""Prepared data, sampling, augmentation, losses and Lightning modules."""
