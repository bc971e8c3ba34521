"""Burnt-in text that reaches into the field of view, where it would pass for exudates."""

from dataclasses import replace

import cv2
import numpy as np

from fundusflow.imaging.photograph import Photograph

WHITE = 225  # in all three channels, which only an overexposed disc comes near
WIDEST_STROKE = 0.015  # of the field's diameter


def without_text(photograph: Photograph) -> Photograph:
    """Take thin white strokes out of the field of view."""
    white = cv2.inRange(photograph.rgb, (WHITE,) * 3, (255,) * 3)  # type: ignore[call-overload]
    if not cv2.hasNonZero(white):
        return photograph
    stroke = round(WIDEST_STROKE * photograph.field.diameter) | 1
    thin = cv2.morphologyEx(white, cv2.MORPH_TOPHAT, np.ones((stroke, stroke), np.uint8))
    # Growing the strokes takes in their pale fringe, and the gaps between them.
    text = cv2.dilate(thin, np.ones((stroke, stroke), np.uint8))
    return replace(photograph, hidden=text > 0)
