"""The DICOM node: receiver → spool → processing → delivery, run by `service`."""
