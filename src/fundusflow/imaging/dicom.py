"""Single-frame DICOM. Only pixels, their shape and the eye's side leave this file."""

import logging
import re
import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pydicom
from pydicom import encaps, pixels, uid
from pydicom.errors import BytesLengthException, InvalidDicomError
from pydicom.filereader import read_file_meta_info

from fundusflow.errors import UnusablePhotograph
from fundusflow.imaging.arrays import Laterality

SIDES: dict[str, Laterality] = {"L": "left", "R": "right"}
# Retired from the standard, but not from clinics' archives.
PROGRESSIVE_JPEG = "1.2.840.10008.1.2.4.53", "1.2.840.10008.1.2.4.55"
LOSSY_JPEG = uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, *PROGRESSIVE_JPEG
LOSSLESS_JPEG = uid.JPEGLossless, uid.JPEGLosslessSV1
END_OF_IMAGE = b"\xff\xd9"
MAX_INFLATED_BYTES = 320 * 10**6  # the largest photograph, at 16 bits

# pydicom's warnings may quote the header, and with it the patient.
warnings.filterwarnings("ignore", module="pydicom")
logging.getLogger("pydicom").disabled = True


def is_directory(path: Path) -> bool:
    """Whether it is a DICOMDIR, the index of an export."""
    try:
        with _reading():
            kind = read_file_meta_info(path).get("MediaStorageSOPClassUID")
    except UnusablePhotograph:
        return False  # it may be a damaged photograph
    return kind == uid.MediaStorageDirectoryStorage


def shape(path: Path) -> tuple[int, int]:
    with _reading():
        header = _open(path, with_pixels=False)
        return int(header.Rows), int(header.Columns)


def laterality(path: Path) -> Laterality | None:
    """The side that the image or its series names, unless they disagree."""
    with _reading():
        header = _open(path, with_pixels=False)
        named = {str(header.get(tag) or "").upper() for tag in ("ImageLaterality", "Laterality")}
    named.discard("")
    return SIDES.get(named.pop()) if len(named) == 1 else None


def read(path: Path) -> np.ndarray:
    """Height x width x RGB of any depth, or height x width if it has no colour."""
    with _reading():
        dataset = _open(path, with_pixels=True)
        samples, is_ybr = _samples(dataset)
        if dataset.PhotometricInterpretation == "PALETTE COLOR":
            return pixels.apply_color_lut(samples, dataset)
        if not is_ybr:
            return samples
        ybr = cv2.convertScaleAbs(samples, alpha=2.0 ** (8 - dataset.BitsStored))
        return cv2.cvtColor(ybr[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (
        *(AttributeError, LookupError, TypeError, ValueError, RuntimeError, EOFError),
        *(StopIteration, struct.error, zlib.error, BytesLengthException, InvalidDicomError),
    ):
        # The cause is left out, as it may quote the header.
        raise UnusablePhotograph(
            "DICOM whose pixels are missing, cut short or in an unsupported compression; "
            "export it uncompressed or as JPEG"
        ) from None


def _open(path: Path, with_pixels: bool) -> pydicom.Dataset:
    if is_directory(path):
        raise UnusablePhotograph("a DICOMDIR, which only lists photographs; name its folder")
    meta = read_file_meta_info(path)
    if meta.TransferSyntaxUID == uid.DeflatedExplicitVRLittleEndian:
        _check_inflated_size(path, start=144 + meta.FileMetaInformationGroupLength)
    dataset = pydicom.dcmread(path, stop_before_pixels=not with_pixels)
    if int(dataset.get("NumberOfFrames") or 1) > 1:
        raise UnusablePhotograph("a DICOM series of several frames; export one photograph")
    return dataset


def _check_inflated_size(path: Path, start: int) -> None:
    """pydicom inflates the whole file before the header can tell how large it is."""
    inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
    with path.open("rb") as file:
        file.seek(start)
        while chunk := file.read(2**15):
            size += len(inflater.decompress(chunk))
            if size > MAX_INFLATED_BYTES:
                raise UnusablePhotograph("too large: it inflates to over 320 MB; shrink it")


def _samples(dataset: pydicom.Dataset) -> tuple[np.ndarray, bool]:
    """The samples as they were stored, and whether they are luminance and two colour differences.

    pydicom has no permissively licensed decoder for lossless JPEG, and converts some YBR twice.
    """
    syntax = dataset.file_meta.TransferSyntaxUID
    is_ybr = dataset.PhotometricInterpretation in ("YBR_FULL", "YBR_FULL_422")
    if syntax in (*uid.UncompressedTransferSyntaxes, uid.RLELossless):
        return pixels.pixel_array(dataset, raw=True), is_ybr

    stream = next(encaps.generate_frames(dataset.PixelData, number_of_frames=1))
    if END_OF_IMAGE not in stream[-64:]:  # a decoder would make up the rest
        raise EOFError
    size = dataset.Rows, dataset.Columns
    shape = size if dataset.SamplesPerPixel == 1 else (*size, 3)
    # Decoding into this refuses a stream that is larger than the header says.
    out = np.empty(shape, np.uint8 if dataset.BitsAllocated == 8 else np.uint16)
    if syntax in uid.JPEGLSTransferSyntaxes:
        return imagecodecs.jpegls_decode(stream, out=out), is_ybr
    if syntax in uid.JPEG2000TransferSyntaxes:
        return imagecodecs.jpeg2k_decode(stream, out=out), is_ybr
    if syntax not in (*LOSSY_JPEG, *LOSSLESS_JPEG):
        raise NotImplementedError

    unconverted = "GRAYSCALE" if out.ndim == 2 else "RGB"
    samples = imagecodecs.jpeg8_decode(
        stream, colorspace=unconverted, outcolorspace=unconverted, out=out
    )
    if syntax in LOSSY_JPEG and out.ndim == 3 and is_ybr != _declares_ybr(stream):
        is_ybr = _looks_like_ybr(samples, dataset.BitsStored)
    return samples, is_ybr


def _declares_ybr(jpeg: bytes) -> bool:
    """A lossy JPEG is YBR, unless it has an Adobe marker whose transform is 0."""
    return not re.search(rb"\xff\xee\x00\x0eAdobe.{6}\x00", jpeg, re.DOTALL)


def _looks_like_ybr(samples: np.ndarray, bits: int) -> bool:
    """Where header and stream disagree, either may be wrong. In YBR, black is 0, half, half."""
    some = samples[::8, ::8].reshape(-1, 3)
    darkest = some[some[:, 0] <= np.percentile(some[:, 0], 5)]
    return bool(darkest[:, 1:].mean() > 0.4 * 2**bits)
