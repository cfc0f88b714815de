import numpy as np
import pytest
from pydicom import dcmwrite, uid
from pydicom.encaps import encapsulate, generate_frames
from support.hospital import SYNTAXES, assert_same, encoded, enhanced, noise, one_exam, save

import hepar
from hepar.errors import InputError

every_syntax = pytest.mark.parametrize("syntax", SYNTAXES, ids=lambda syntax: syntax.keyword)


@every_syntax
@pytest.mark.parametrize("multi_frame", [False, True])
def test_every_transfer_syntax(tmp_path, syntax, multi_frame):
    images = [enhanced(one_exam(noise()))] if multi_frame else one_exam(noise())
    save([encoded(image, syntax) for image in images], tmp_path)
    assert_same(hepar.load(tmp_path), noise())


def test_big_endian(tmp_path):
    for number, image in enumerate(one_exam(noise())):
        image.PixelData = image.pixel_array.astype(">i2").tobytes()
        image.file_meta.TransferSyntaxUID = uid.ExplicitVRBigEndian
        dcmwrite(tmp_path / str(number), image, enforce_file_format=True)
    assert_same(hepar.load(tmp_path), noise())


@every_syntax
@pytest.mark.filterwarnings("error")
def test_a_last_slice_cut_anywhere_never_gives_another_volume(tmp_path, syntax):
    last = save([encoded(image, syntax) for image in one_exam(noise(3))], tmp_path)[-1]
    whole = last.read_bytes()
    for size in range(0, len(whole) - 10, 23):
        last.write_bytes(whole[:size])
        with pytest.raises(InputError, match="IM2 "):
            hepar.load(tmp_path)


@pytest.mark.parametrize("syntax", SYNTAXES[:5], ids=lambda syntax: syntax.keyword)
@pytest.mark.parametrize("fault", ["half a stream", "more rows", "fewer rows"])
def test_a_stream_that_does_not_fill_its_slice_is_refused(tmp_path, syntax, fault):
    images = [encoded(image, syntax) for image in one_exam(noise())]
    for image in images:
        frame = next(generate_frames(image.PixelData, number_of_frames=1))
        if fault == "half a stream":
            image.PixelData = encapsulate([frame[: len(frame) * 3 // 4]])
        else:
            image.Rows += 2 if fault == "more rows" else -2
    save(images, tmp_path)
    with pytest.raises(InputError, match="damaged or cut short"):
        hepar.load(tmp_path)


def test_an_unknown_compression_is_named(tmp_path):
    images = [encoded(image, uid.JPEGLSLossless) for image in one_exam(noise())]
    save([encoded(image, uid.MPEG2MPML) for image in images], tmp_path)
    with pytest.raises(InputError, match=r"MPEG2.*uncompressed"):
        hepar.load(tmp_path)


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.JPEGLSLossless])
def test_the_sign_is_extended_from_the_stored_bits(tmp_path, syntax):
    images = one_exam(noise())
    for image in images:
        image.PixelData = (image.pixel_array & 0x1FFF).tobytes()
        encoded(image, syntax).update({"BitsStored": 13, "HighBit": 12})
    save(images, tmp_path)
    assert_same(hepar.load(tmp_path), noise())


@pytest.mark.parametrize("multi_frame", [False, True])
@pytest.mark.parametrize(("slope", "dtype"), [(2, np.int16), (0.5, np.float32), (50, np.float32)])
def test_each_slice_has_its_own_rescale(tmp_path, slope, dtype, multi_frame):
    images = one_exam(noise())
    images[4].update({"RescaleSlope": slope, "RescaleIntercept": 7})
    save([enhanced(images)] if multi_frame else images, tmp_path)
    expected = noise().array.astype(float)
    expected[:, :, 4] = (expected[:, :, 4] + 1024) * slope + 7
    read = hepar.load(tmp_path)
    assert read.dtype == dtype
    np.testing.assert_array_equal(read.array, expected)


def test_unsigned_pixels_above_the_int16_range(tmp_path):
    images = one_exam(noise(), PixelRepresentation=0, RescaleIntercept=-32768)
    for k, image in enumerate(images):
        image.PixelData = (noise().array[:, :, k].T.astype(int) + 32768).astype("<u2").tobytes()
    save(images, tmp_path)
    assert_same(hepar.load(tmp_path), noise())


@pytest.mark.parametrize(("padding", "hu"), [(-2000, -3024), (32767, -1000), (1024, 0)])
def test_padding_is_never_dense_and_never_erases_tissue(tmp_path, padding, hu):
    volume = noise()
    volume.array[0, 0] = padding - 1024
    save(one_exam(volume, PixelPaddingValue=padding), tmp_path)
    assert set(hepar.load(tmp_path).array[0, 0]) == {hu}
