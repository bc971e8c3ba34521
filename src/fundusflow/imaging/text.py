"""Burnt-in text that reaches into the field of view, where it would pass for exudates."""

from dataclasses import replace

import cv2
import numpy as np

from fundusflow.imaging.photograph import Photograph

WHITE = 225  # in all three channels, which only an overexposed disc comes near
LEAST_RISE = 130  # of blue, of which a retina has little
WIDEST_STROKE = 0.015  # of the field's diameter


def without_text(photograph: Photograph) -> Photograph:
    """Take thin white strokes out of the field of view."""
    white = cv2.inRange(photograph.rgb, (WHITE,) * 3, (255,) * 3)
    if not cv2.hasNonZero(white):
        return photograph
    stroke = round(WIDEST_STROKE * photograph.field.diameter) | 1
    window = np.ones((stroke, stroke), np.uint8)
    # An overexposed spot fades into the retina, and a letter stands out from it at once.
    rise = cv2.morphologyEx(cv2.extractChannel(photograph.rgb, 2), cv2.MORPH_TOPHAT, window)
    letters = white * (rise > LEAST_RISE)
    # Growing the strokes takes in their pale fringe, and the gaps between them.
    text = cv2.dilate(letters, window)
    return replace(photograph, hidden=text > 0)
