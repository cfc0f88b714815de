"""DICOM: series in; SEG, RTSTRUCT and SR out."""
