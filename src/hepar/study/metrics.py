"""The quantities that a study's tables and charts can show."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Metric:
    label: str
    scale: float = 1.0
    """From the unit of its key to that of its label."""
    digits: int = 2


METRICS = {
    "dice": Metric("Dice (%)", 100),
    "voe_percent": Metric("VOE (%)"),
    "rvd_percent": Metric("RVD (%)"),
    "abs_rvd_percent": Metric("|RVD| (%)"),
    "asd_mm": Metric("ASD (mm)"),
    "rmsd_mm": Metric("RMSD (mm)"),
    "msd_mm": Metric("MSD (mm)"),
    "hd95_mm": Metric("HD95 (mm)"),
    "sliver_score": Metric("SLIVER07 score", digits=1),
    "chaos_score": Metric("CHAOS score", digits=1),
    "surface_dice": Metric("Surface Dice (%)", 100),
    "added_path_mm": Metric("Added path (mm)", digits=0),
    "boundary_precision": Metric("Boundary precision", digits=3),
    "boundary_recall": Metric("Boundary recall", digits=3),
    "result_ml": Metric("Result (mL)", digits=0),
    "reference_ml": Metric("Reference (mL)", digits=0),
    "patch_accuracy": Metric("Patch accuracy (%)", 100),
    "training_seconds": Metric("Training (min)", 1 / 60, 1),
    "evaluation_seconds": Metric("Evaluation (s)"),
}
ACCURACY = ("dice", "rvd_percent", "voe_percent", "asd_mm", "msd_mm")
TIMES = ("training_seconds", "evaluation_seconds")
