"""Real scans with their masks."""

import hepar


def upright_case(split, number):
    name = f"lits_{number}.nii.gz"
    scan, mask = hepar.load(split / "images" / name), hepar.load_mask(split / "labels" / name)
    return scan.upright(), mask.upright()
