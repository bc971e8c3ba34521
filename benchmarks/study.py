"""The study's own settings, so that the benchmarks time what users run."""

import yaml

from benchmarks.commands import ROOT
from fundusflow.study.config import Config


def config() -> Config:
    return Config.checked(yaml.safe_load((ROOT / "config.yaml").read_bytes()), "config.yaml")
