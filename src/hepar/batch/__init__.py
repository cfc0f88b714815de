"""Segmenting many scans into one folder."""

from hepar.batch.run import Batch, segment_all

__all__ = ["Batch", "segment_all"]
