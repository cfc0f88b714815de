"""The pipeline: scan, method, probability, mask and checks, result."""

import sys
import time
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from pathlib import Path
from typing import Any, cast

import numpy as np
from threadpoolctl import ThreadpoolController

from hepar.changes import Changes
from hepar.checks import confidence, review
from hepar.cpus import available_cpus
from hepar.errors import InputError
from hepar.findings import EDITED
from hepar.io import AnyPath, load, load_mask, reader_module
from hepar.io.labels import liver_mask
from hepar.methods import DEFAULT_METHOD, Prediction, SeededMethod, check_takes_initial, load_method
from hepar.outputs import input_files
from hepar.result import Result, on_scan_grid
from hepar.screening import check_scan
from hepar.volume import Volume

_BARE_ARRAY = "An array has no voxel size. Pass hepar.Volume(array, affine)."


class Segmenter:
    """A method with its model loaded. Call it on any number of scans.

    `model` is a file from `hepar train`, or None for the packaged one. `threads` defaults to the
    CPUs that the process may use. `device` is "cpu" or "cuda". A model-based method has no model,
    and takes changes to its `settings` by name.
    """

    def __init__(
        self,
        method: str = DEFAULT_METHOD,
        model: AnyPath | None = None,
        threads: int | None = None,
        device: str = "cpu",
        settings: Changes | None = None,
    ) -> None:
        if threads is not None and threads < 1:
            raise InputError(f"Expected at least 1 thread, got {threads}.")
        self.method = method.lower()
        self._model = None if model is None else Path(model).expanduser()
        self._threads = threads or available_cpus()
        self._method = load_method(self.method, self._model, self._threads, device, settings or {})
        self._pools = ThreadpoolController()

    @property
    def model(self) -> str | None:
        """The SHA-256 of the model file. None for a model-based method."""
        return self._method.model_hash

    def __call__(
        self,
        scan: AnyPath | Volume,
        series: int | None = None,
        initial: AnyPath | Volume | None = None,
        roi: str | None = None,
        labels: Collection[int] | None = None,
    ) -> Result:
        """Outline the liver.

        A model-based method starts from the mask `initial`, if given, in place of its own seed.
        `roi` and `labels` pick the liver in that mask.
        """
        started = time.perf_counter()
        if initial is not None:
            check_takes_initial(self.method)
        volume = open_scan(scan, series, self._threads, initial)
        return self.run(volume, started, open_initial(initial, volume, roi, labels))

    def run(self, scan: Volume, started: float, initial: Volume | None = None) -> Result:
        """Segment a scan from `open_scan`, counting the time from `perf_counter()` = `started`."""
        inputs: tuple[Path, ...] = (self._model,) if self._model else ()
        # Resampling multiplies small matrices; BLAS threads would only spin against the networks'.
        with self._pools.limit(limits=1, user_api="blas"):
            if initial is None:
                prediction = self._method.predict(scan)
            else:
                prediction = cast(SeededMethod, self._method).predict(scan, initial)
                inputs += input_files(initial)
            if prediction.probability is None:
                mask = scan.blank(np.uint8)
            else:
                mask = on_scan_grid(prediction.probability, scan, 0.5, self._threads)
        found = prediction.probability is not None and bool(mask.array.any())
        flags, doubtful = review(scan, mask, prediction) if found else ([], [])
        return Result(
            scan=scan,
            mask=mask,
            method=self.method,
            model=self.model,
            flags=flags,
            doubtful_slices=doubtful,
            volume_error_percent=self._method.volume_error_percent,
            working_probability=prediction.probability,
            working_maps=prediction.maps,
            confidence=confidence(prediction) if found else None,
            other_inputs=inputs,
            seconds=time.perf_counter() - started,
        )


def open_scan(
    scan: AnyPath | Volume,
    series: int | None = None,
    threads: int | None = None,
    outlined_in: AnyPath | Volume | None = None,
) -> Volume:
    """The scan, read if it is a path, and refused unless it is a CT volume."""
    if isinstance(scan, np.ndarray):
        raise InputError(_BARE_ARRAY)
    outline = outlined_in if isinstance(outlined_in, str | PathLike) else None
    volume = scan if isinstance(scan, Volume) else load(scan, series, threads, outline)
    check_scan(volume)
    return volume


def open_mask(
    mask: AnyPath | Volume, scan: Volume, roi: str | None, labels: Collection[int] | None
) -> Volume:
    """A mask or contour of `scan` in the scan's voxel order, with its own source."""
    if isinstance(mask, np.ndarray):
        raise InputError(_BARE_ARRAY)
    if isinstance(mask, Volume):
        given = liver_mask(mask, labels)
    else:
        given = load_mask(mask, labels, scan=scan, roi=roi)
    return Volume(given.on_grid(scan.grid).array, scan.affine, given.source)


def open_initial(
    initial: AnyPath | Volume | None,
    scan: Volume,
    roi: str | None = None,
    labels: Collection[int] | None = None,
) -> Volume | None:
    """The mask that a method is to start from, if there is one. An empty one is refused."""
    if initial is None:
        return None
    mask = open_mask(initial, scan, roi, labels)
    if not mask.array.any():
        name = mask.source.path if mask.source else "The initial mask"
        raise InputError(f"{name} is empty. Mark some of the liver in it, or leave out --initial.")
    return mask


def open_together(
    scan: AnyPath | Volume,
    series: int | None = None,
    initial: AnyPath | Volume | None = None,
    **choices: Any,
) -> tuple[Volume, Segmenter]:
    """Read a scan while a `Segmenter(**choices)` loads, unless only one thread may run."""
    if initial is not None:
        check_takes_initial(choices["method"].lower())
    threads = choices.get("threads") or available_cpus()
    if threads == 1 or isinstance(scan, Volume | np.ndarray):
        return open_scan(scan, series, threads, initial), Segmenter(**choices)
    reader_module(scan)  # First, since two threads that import the same package can deadlock.
    # The reader needs the interpreter only between blocks, but would wait 5 ms for it each time.
    interval_s = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    try:
        with ThreadPoolExecutor(1) as pool:
            loading = pool.submit(Segmenter, **choices)
            return open_scan(scan, series, threads, initial), loading.result()
    finally:
        sys.setswitchinterval(interval_s)


def segment(
    scan: AnyPath | Volume,
    method: str = DEFAULT_METHOD,
    model: AnyPath | None = None,
    series: int | None = None,
    threads: int | None = None,
    device: str = "cpu",
    settings: Changes | None = None,
    initial: AnyPath | Volume | None = None,
    roi: str | None = None,
    labels: Collection[int] | None = None,
) -> Result:
    """Outline the liver in one scan. For many, a `Segmenter` loads the model only once."""
    started = time.perf_counter()
    volume, segmenter = open_together(
        scan,
        series,
        initial,
        method=method,
        model=model,
        threads=threads,
        device=device,
        settings=settings,
    )
    return segmenter.run(volume, started, open_initial(initial, volume, roi, labels))


def from_mask(
    scan: AnyPath | Volume,
    mask: AnyPath | Volume,
    series: int | None = None,
    roi: str | None = None,
    labels: Collection[int] | None = None,
) -> Result:
    """The result for a corrected mask or contour of `scan`, marked as not automatic."""
    started = time.perf_counter()
    volume = open_scan(scan, series, outlined_in=mask)
    given = open_mask(mask, volume, roi, labels)
    liver = Volume(given.array, volume.affine, volume.source)
    return Result(
        scan=volume,
        mask=liver,
        method=EDITED,
        flags=review(volume, liver, Prediction(None))[0] if liver.array.any() else [],
        other_inputs=input_files(given),
        seconds=time.perf_counter() - started,
    )
