import copy
import json
from dataclasses import replace

import highdicom
import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom.sr.coding import Code
from pydicom.uid import (
    DeflatedExplicitVRLittleEndian,
    ExplicitVRLittleEndian,
    RLELossless,
    generate_uid,
)
from support.exports import EVEN, LAYOUTS, export, findings_of, make_series, shape_mask
from support.series import ct_images, save_images

import hepar
from hepar.errors import InputError
from hepar.io.dicom.items import item
from hepar.volume import Volume

KINDS = ["rtstruct", "seg"]
each_kind = pytest.mark.parametrize("kind", KINDS)


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    """A folder with a series in `ct` and both exports of it, and the findings."""
    folder = tmp_path_factory.mktemp("case")
    make_series(folder / "ct")
    findings = findings_of(folder / "ct")
    for kind in KINDS:
        export(findings, folder / f"a.{kind}.dcm")
    return folder, findings


def bare(volume):
    return Volume(volume.array, volume.affine)


def foreign_seg(folder, path, masks, kind="BINARY", **choices):
    """A SEG by highdicom, which leaves out empty frames. `masks` maps labels to arrays."""
    images = sorted(map(pydicom.dcmread, folder.iterdir()), key=lambda image: image.InstanceNumber)
    for image in images:
        image.AccessionNumber = ""
    tissue = Code("85756007", "SCT", "Tissue")
    segments = [
        highdicom.seg.SegmentDescription(number, label, tissue, tissue, "MANUAL")
        for number, label in enumerate(masks, 1)
    ]
    pixels = np.stack([mask.T for mask in masks.values()], axis=-1)
    uid = generate_uid()
    highdicom.seg.Segmentation(
        images, pixels, kind, segments, uid, 5, f"{uid[:60]}.1", 1, "m", "m", "1", "1", **choices
    ).save_as(path)
    return path


@each_kind
@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_export_reads_back_on_the_series_and_on_its_bare_grid(tmp_path, kind, layout):
    make_series(tmp_path / "ct", layout)
    findings, path = findings_of(tmp_path / "ct"), tmp_path / f"a.{kind}.dcm"
    export(findings, path, roi="Lever ü")
    back = hepar.load_mask(path, scan=findings.scan)
    assert (back.dtype, back.source.path) == (np.uint8, path)
    assert np.array_equal(back.affine, findings.scan.affine)
    assert np.array_equal(back.array, findings.mask.array)
    assert np.array_equal(hepar.load_mask(path, scan=bare(findings.scan)).array, back.array)


@pytest.mark.parametrize("layout", EVEN)
def test_a_seg_alone_reads_back_on_the_grid_of_its_series(tmp_path, layout):
    make_series(tmp_path / "ct", layout)
    findings = findings_of(tmp_path / "ct")
    export(findings, tmp_path / "a.seg.dcm")
    back = hepar.load_mask(tmp_path / "a.seg.dcm")
    assert back.grid.matches(findings.scan.grid)
    assert np.array_equal(back.array, shape_mask())


@each_kind
@given(
    axes=st.permutations(range(3)),
    flips=st.tuples(*[st.booleans()] * 3),
    slices=st.sets(st.integers(0, 13), min_size=1),
)
def test_any_slices_read_back_in_any_voxel_order(case, kind, axes, flips, slices):
    folder, findings = case
    mask = np.zeros_like(shape_mask())
    mask[..., list(slices)] = shape_mask()[..., 5:6]
    mask = Volume(mask, findings.mask.affine)
    export(replace(findings, mask=mask), folder / f"any.{kind}.dcm")
    turned = mask.reordered(tuple(axes), flips)
    assert np.array_equal(hepar.load_mask(folder / f"any.{kind}.dcm", scan=turned), turned)


@each_kind
@pytest.mark.parametrize("foreign", [False, True])
def test_a_finer_series_of_the_same_frame_gets_no_stripes(case, tmp_path, kind, foreign):
    folder, findings = case
    path = folder / f"a.{kind}.dcm"
    if foreign and kind == "seg":
        path = foreign_seg(folder / "ct", tmp_path / "a.dcm", {"Liver": shape_mask()})
    elif foreign:
        written = pydicom.dcmread(path)
        del written.ReferencedFrameOfReferenceSequence
        written.save_as(path := tmp_path / "a.dcm")
    grid = findings.scan.grid.lattice(-0.25, 0.5, np.multiply(findings.scan.shape, 2))
    frame = findings.scan.source.planes[0].header.FrameOfReferenceUID
    images = ct_images(Volume(np.full(grid.shape, -900), grid.affine), FrameOfReferenceUID=frame)
    back = hepar.load_mask(path, scan=hepar.load(save_images(images, tmp_path / "fine"))).array
    expected = np.kron(shape_mask(), np.ones((2, 2, 2), np.uint8))
    assert np.array_equal(back.any(axis=(0, 1)), expected.any(axis=(0, 1)))
    assert (back != expected).sum() <= (0 if kind == "seg" else 0.04 * expected.sum())


@pytest.mark.parametrize(
    ("kind", "choices"),
    [
        ("BINARY", {}),
        ("FRACTIONAL", {}),
        ("FRACTIONAL", {"transfer_syntax_uid": RLELossless}),
        ("LABELMAP", {}),
    ],
)
def test_the_liver_comes_out_of_a_foreign_seg(case, tmp_path, kind, choices):
    folder, findings = case
    liver, mass = shape_mask(), np.zeros_like(shape_mask())
    mass[41:44, 30:35, 3] = 1
    masks = {"Mass": mass, "LIVER": liver}
    if kind == "FRACTIONAL":
        masks = {"Mass": mass * 1.0, "LIVER": np.where(liver, 0.6, 0.4 * liver.any(axis=(0, 1)))}
    path = foreign_seg(folder / "ct", tmp_path / "a.dcm", masks, kind, **choices)
    assert np.array_equal(hepar.load_mask(path, scan=findings.scan), liver)
    assert np.array_equal(hepar.load_mask(path, scan=bare(findings.scan)), liver)
    assert np.array_equal(hepar.load_mask(path, scan=findings.scan, roi="liver+mass"), liver | mass)
    own = hepar.load_mask(path)
    assert np.array_equal(
        own.on_grid(findings.scan.grid.cropped(np.s_[:, :, 2:13])), liver[..., 2:13]
    )


def test_a_seg_flipped_against_the_scan_lands_in_place(case, tmp_path):
    _, findings = case
    frame = findings.scan.source.planes[0].header.FrameOfReferenceUID
    flipped = findings.scan.reordered((1, 0, 2), (True, True, True))
    folder = save_images(ct_images(flipped, FrameOfReferenceUID=frame), tmp_path / "ct")
    export(findings_of(folder), tmp_path / "a.seg.dcm")
    assert np.array_equal(hepar.load_mask(tmp_path / "a.seg.dcm", scan=findings.scan), shape_mask())


@pytest.mark.parametrize(
    ("seg", "labels"),
    [
        ("ge_liver_seg/liver.dcm", "ge_liver_seg/liver_seg.nrrd"),
        ("odd_23x38/label.seg", "odd_23x38/label.nrrd"),
    ],
)
def test_a_real_seg_equals_its_label_map(formats, seg, labels):
    expected = hepar.load_mask(formats / labels)
    assert np.array_equal(hepar.load_mask(formats / seg).on_grid(expected.grid), expected)
    assert np.array_equal(hepar.load_mask(formats / seg, scan=expected), expected)


def test_a_planning_systems_contours_enclose_their_own_area(formats):
    path = formats / "rtstruct_tps" / "rtss.dcm"
    affine = np.diag([-1.074219, -1.074219, -3, 1])
    affine[:3, 3] = 275, 524, 168.5593
    scan = Volume(np.zeros((512, 512, 98), np.uint8), affine)
    with pytest.raises(InputError, match=r"plainly the liver.*'BODY'.*'Heart'"):
        hepar.load_mask(path, scan=scan)
    with pytest.raises(InputError, match=r"'Areola' .* is empty"):
        hepar.load_mask(path, scan=scan, roi="Areola")
    area_mm2 = 0
    for contour in pydicom.dcmread(path).ROIContourSequence[4].ContourSequence:
        x, y, _ = np.reshape(contour.ContourData, (-1, 3)).T
        area_mm2 += abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
    heart = hepar.load_mask(path, scan=scan, roi="heart")
    assert heart.array.sum() * heart.grid.voxel_ml == pytest.approx(area_mm2 * 3e-3, rel=0.005)


@pytest.mark.parametrize("geometry", ["CLOSED_PLANAR", "CLOSEDPLANAR_XOR"])
def test_rois_join_by_number_and_nested_contours_are_holes(case, tmp_path, geometry):
    folder, findings = case

    def square(start, stop):
        corners = [(start, start, 4), (start, stop, 4), (stop, stop, 4), (stop, start, 4)]
        points = findings.scan.grid.to_mm(np.array(corners) - (0.5, 0.5, 0)) * (-1, -1, 1)
        data = points.round(2).ravel().tolist()
        return item(ContourGeometricType=geometry, NumberOfContourPoints=4, ContourData=data)

    point = item(ContourGeometricType="POINT", NumberOfContourPoints=1, ContourData=[0, 0, 0])
    written = pydicom.dcmread(folder / "a.rtstruct.dcm")
    written.StructureSetROISequence[0].ROIName = "Liver-GTV"
    written.StructureSetROISequence.append(copy.deepcopy(written.StructureSetROISequence[0]))
    written.StructureSetROISequence[1].update({"ROINumber": 7, "ROIName": "liver "})
    contours = [square(10, 15), point, square(5, 30)]
    written.ROIContourSequence.insert(0, item(ReferencedROINumber=7, ContourSequence=contours))
    written.save_as(tmp_path / "RS")
    expected = np.zeros_like(shape_mask())
    expected[5:30, 5:30, 4] = 1
    expected[10:15, 10:15, 4] = 0
    assert np.array_equal(hepar.load_mask(tmp_path / "RS", scan=findings.scan), expected)


def test_a_structure_set_reads_without_a_preamble_or_in_explicit_vr(case, tmp_path):
    folder, findings = case
    written = pydicom.dcmread(folder / "a.rtstruct.dcm")
    written.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    written.save_as(tmp_path / "explicit")
    pydicom.dcmwrite(
        tmp_path / "bare", item(**{e.keyword: e.value for e in written}), implicit_vr=True
    )
    for name in "explicit", "bare":
        assert np.array_equal(hepar.load_mask(tmp_path / name, scan=findings.scan), shape_mask())


@each_kind
def test_the_wrong_scan_is_refused(case, tmp_path, kind):
    folder, findings = case
    path = folder / f"a.{kind}.dcm"
    make_series(tmp_path / "other")
    make_series(tmp_path / "tilted", "tilted")
    scans = {
        "another frame of reference": hepar.load(tmp_path / "other"),
        "not parallel": bare(hepar.load(tmp_path / "tilted")),
        "reaches outside": findings.scan.cropped(np.s_[:, :, :8]),
    }
    for cause, scan in scans.items():
        with pytest.raises(InputError, match=cause):
            hepar.load_mask(path, scan=scan)


def test_an_rtstruct_needs_a_scan(case):
    with pytest.raises(InputError, match="give --scan"):
        hepar.load_mask(case[0] / "a.rtstruct.dcm")


def test_other_files_are_refused_by_what_they_are(case, tmp_path):
    with pytest.raises(InputError, match="not a mask: it is 'CT Image Storage"):
        hepar.load_mask(next((case[0] / "ct").iterdir()))
    for content in b"", b"solid liver\n" * 40, b"PK\5\6" + bytes(18):
        (tmp_path / "a.stl").write_bytes(content)
        with pytest.raises(InputError, match="no format that hepar reads as a mask"):
            hepar.load_mask(tmp_path / "a.stl")


@each_kind
@pytest.mark.parametrize("undefined_lengths", [False, True])
def test_a_file_cut_short_never_gives_part_of_a_liver(case, tmp_path, kind, undefined_lengths):
    folder, findings = case
    written = pydicom.dcmread(folder / f"a.{kind}.dcm")
    for element in written.iterall():
        if element.VR == "SQ":
            element.is_undefined_length = undefined_lengths
    written.save_as(tmp_path / "whole")
    whole = (tmp_path / "whole").read_bytes()
    for size in range(140, len(whole) - 300, 311):
        (tmp_path / "cut").write_bytes(whole[:size])
        with pytest.raises(InputError) as refusal:
            hepar.load_mask(tmp_path / "cut", scan=findings.scan)
        assert "\n" not in str(refusal.value)


def test_the_command_turns_a_contour_into_the_other_exports(case, cli, tmp_path):
    folder, findings = case
    outputs = ["-o", tmp_path / "b.seg.dcm", "-o", tmp_path / "b.sr.dcm"]
    done = cli("segment", folder / "ct", "--mask", folder / "a.rtstruct.dcm", *outputs, "--json")
    assert json.loads(done.stdout)["volume_ml"] == round(findings.volume_ml, 2)
    assert np.array_equal(hepar.load_mask(tmp_path / "b.seg.dcm"), shape_mask())
    assert "not automatic" in pydicom.dcmread(tmp_path / "b.sr.dcm").SeriesDescription


def test_a_deflated_seg_is_read_and_limited_by_its_unpacked_size(case, tmp_path, monkeypatch):
    written = pydicom.dcmread(case[0] / "a.seg.dcm")
    written.file_meta.TransferSyntaxUID = DeflatedExplicitVRLittleEndian
    written.save_as(path := tmp_path / "a.dcm")
    assert np.array_equal(hepar.load_mask(path), shape_mask())
    monkeypatch.setattr("hepar.io.dicom.masks.MAX_FILE_BYTES", path.stat().st_size + 1)
    for file in path, case[0] / "a.seg.dcm":
        with pytest.raises(InputError, match="over the limit"):
            hepar.load_mask(file)


def test_a_seg_that_claims_a_huge_grid_is_refused(case, tmp_path):
    written = pydicom.dcmread(case[0] / "a.seg.dcm")
    written.PerFrameFunctionalGroupsSequence[0].PlanePositionSequence[0].ImagePositionPatient[2] = (
        1e7
    )
    written.save_as(tmp_path / "a.dcm")
    with pytest.raises(InputError, match="the limit is"):
        hepar.load_mask(tmp_path / "a.dcm")
