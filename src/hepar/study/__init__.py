"""Training and comparing methods on labelled scans, from a TOML file."""

from hepar.study.run import Study, plan_study, run_study

__all__ = ["Study", "plan_study", "run_study"]
