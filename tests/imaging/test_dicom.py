import io
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.fileset import FileSet

from fundusflow.errors import UnusablePhotograph
from fundusflow.imaging.photograph import Photograph
from fundusflow.imaging.read import has_image_content, photograph_shape, read_rgb

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pydicom")
PROGRESSIVE = "1.2.840.10008.1.2.4.55"
ADOBE = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00"  # and then the transform


def native(pixels, colours="RGB", bits=8, syntax=None, **tags):
    data = pydicom.Dataset()
    data.SOPClassUID = uid.OphthalmicPhotography8BitImageStorage
    data.PatientName = "Doe^Jane"
    data.set_pixel_data(pixels, colours, bits)
    data.file_meta.TransferSyntaxUID = syntax or uid.ExplicitVRLittleEndian
    data.update(tags)
    return data


def compressed(pixels, stream, syntax, colours="RGB", bits=8):
    data = native(pixels, "RGB", bits, syntax, PhotometricInterpretation=colours)
    data.PixelData = encapsulate([bytes(stream)], fragments_per_frame=3)
    data["PixelData"].VR, data["PixelData"].is_undefined_length = "OB", True
    return data


def ybr(rgb):
    return np.asarray(Image.fromarray(rgb).convert("YCbCr"))


def jpeg(rgb, colours="YBR_FULL_422", syntax=uid.JPEGBaseline8Bit, adobe=None, **options):
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, "JPEG", quality=98, subsampling=0, **options)
    stream = file.getvalue()
    if adobe is not None:  # in place of the JFIF marker
        stream = stream[:2] + ADOBE + bytes([adobe]) + stream[20:]
    return compressed(rgb, stream, syntax, colours)


def lossless(pixels, colours="RGB"):
    stream = imagecodecs.jpeg8_encode(pixels, lossless=True, colorspace="RGB", outcolorspace="RGB")
    return compressed(pixels, stream, uid.JPEGLosslessSV1, colours)


def planar(pixels, colours="RGB"):
    planes = np.moveaxis(pixels, 2, 0).tobytes()
    return native(pixels, colours, PlanarConfiguration=1, PixelData=planes)


def palette(rgb):
    indexed = Image.fromarray(rgb).quantize(256)
    data = native(np.asarray(indexed), "PALETTE COLOR")
    for index, colour in enumerate(["Red", "Green", "Blue"]):
        table = np.array(indexed.getpalette()[index::3], "<u2") * 257
        data.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [len(table), 0, 16])
        data.add_new(f"{colour}PaletteColorLookupTableData", "OW", table.tobytes())
    return data


def rle(rgb):
    data = native(rgb)
    data.compress(uid.RLELossless)
    return data


def jpeg2000(rgb):
    deep = rgb.astype(np.uint16) << 4
    stream = imagecodecs.jpeg2k_encode(deep, codecformat="j2k", bitspersample=12, reversible=True)
    return compressed(deep, stream, uid.JPEG2000Lossless, "YBR_RCT", 12)


ENCODINGS = {
    "plain": native,
    "deflated": lambda rgb: native(rgb, syntax=uid.DeflatedExplicitVRLittleEndian),
    "12 bits": lambda rgb: native(rgb.astype(np.uint16) << 4, bits=12),
    "YBR": lambda rgb: native(ybr(rgb), "YBR_FULL"),
    "planar": planar,
    "planar YBR": lambda rgb: planar(ybr(rgb), "YBR_FULL"),
    "palette": palette,
    "RLE": rle,
    "JPEG": jpeg,
    "JPEG with an Adobe marker": lambda rgb: jpeg(rgb, adobe=1),
    "JPEG with a wrong Adobe marker": lambda rgb: jpeg(rgb, adobe=0),
    "JPEG in RGB": lambda rgb: jpeg(rgb, "RGB", keep_rgb=True),
    "JPEG wrongly called RGB": lambda rgb: jpeg(rgb, "RGB"),
    "JPEG wrongly called YBR": lambda rgb: jpeg(rgb, keep_rgb=True),
    "progressive JPEG": lambda rgb: jpeg(rgb, syntax=PROGRESSIVE, progressive=True),
    "lossless JPEG": lossless,
    "lossless JPEG in YBR": lambda rgb: lossless(ybr(rgb), "YBR_FULL"),
    "JPEG-LS": lambda rgb: compressed(rgb, imagecodecs.jpegls_encode(rgb), uid.JPEGLSLossless),
    "JPEG 2000": jpeg2000,
}


def saved(data, path):
    data.save_as(path, enforce_file_format=True)
    return path


@pytest.fixture
def rgb(eye):
    return np.ascontiguousarray(eye.rgb[::2, ::2])


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_reads_as_the_clean_copy(encoding, rgb, tmp_path):
    path = saved(ENCODINGS[encoding](rgb), tmp_path / "IM0001")
    if encoding == "palette":  # which holds only 256 colours
        rgb = np.asarray(Image.fromarray(rgb).quantize(256).convert("RGB"))
    assert np.abs(read_rgb(path).astype(int) - rgb).mean() < 1.6
    assert photograph_shape(path) == rgb.shape[:2]
    assert has_image_content(path)


@pytest.mark.parametrize("encoding", ["plain", "deflated", "JPEG", "JPEG-LS", "JPEG 2000"])
@pytest.mark.parametrize("kept", [140, 300, 9000])
def test_a_truncated_file_is_refused(encoding, kept, rgb, tmp_path):
    path = saved(ENCODINGS[encoding](rgb), tmp_path / "IM0001")
    path.write_bytes(path.read_bytes()[:kept])
    assert has_image_content(path)
    with pytest.raises(UnusablePhotograph, match="cut short"):
        read_rgb(path)


def test_jpeg_ls_with_a_scan_for_each_colour():
    """The file is a ramp as DCMTK's `dcmcjpls +in` writes it."""
    rgb = read_rgb(Path(__file__).with_name("planar-jpeg-ls.dcm"))
    assert np.array_equal(rgb, np.arange(6 * 8 * 3).reshape(6, 8, 3))


def test_half_a_jpeg_in_a_whole_file_is_refused(rgb, tmp_path):
    stream = imagecodecs.jpeg8_encode(rgb)
    data = compressed(rgb, stream[: len(stream) // 2], uid.JPEGBaseline8Bit, "YBR_FULL_422")
    with pytest.raises(UnusablePhotograph, match="cut short"):
        read_rgb(saved(data, tmp_path / "IM0001"))


@pytest.mark.parametrize(
    ("tags", "side"),
    [
        ({"ImageLaterality": "L"}, "left"),
        ({"Laterality": "R", "ImageLaterality": ""}, "right"),
        ({"Laterality": "R", "ImageLaterality": "R"}, "right"),
        ({"Laterality": "R", "ImageLaterality": "L"}, None),
        ({"ImageLaterality": "B"}, None),
        ({}, None),
    ],
)
def test_laterality_comes_from_the_header(tags, side, rgb, tmp_path):
    assert Photograph.open(saved(native(rgb, **tags), tmp_path / "IM0001")).laterality == side


def test_a_dicomdir_is_no_photograph(tmp_path):
    FileSet().write(tmp_path)
    assert not has_image_content(tmp_path / "DICOMDIR")
    with pytest.raises(UnusablePhotograph, match="name its folder"):
        read_rgb(tmp_path / "DICOMDIR")


def test_a_faulty_header_is_not_quoted(rgb, tmp_path, caplog):
    path = saved(native(rgb, SpecificCharacterSet="ISO_IR 100"), tmp_path / "IM0001")
    path.write_bytes(path.read_bytes().replace(b"ISO_IR 100", b"JANE DOE 1"))
    assert np.array_equal(read_rgb(path), rgb)
    assert "JANE" not in caplog.text


def test_a_file_that_inflates_past_the_limit_is_refused(rgb, tmp_path, monkeypatch):
    monkeypatch.setattr("fundusflow.imaging.dicom.MAX_INFLATED_BYTES", rgb.size // 2)
    with pytest.raises(UnusablePhotograph, match="too large"):
        photograph_shape(saved(ENCODINGS["deflated"](rgb), tmp_path / "IM0001"))
