from collections import defaultdict
from dataclasses import replace

from fundusflow.datasets.manifest import Sample, Split
from fundusflow.files import short_digest


def shuffled(names: list[str], seed: int) -> list[str]:
    """A random order that no library version changes, and that other names do not disturb."""
    return sorted(names, key=lambda name: short_digest(seed, name))


def hold_out(samples: list[Sample], source: Split, share: float, seed: int) -> list[Sample]:
    """Move a share of one split's groups to validation, evenly over the grades."""
    grade_of = {sample.group: sample.grade for sample in samples if sample.split == source}
    by_grade = defaultdict(list)
    for group in shuffled(list(grade_of), seed):
        by_grade[grade_of[group] or 0].append(group)
    groups = [group for grade in sorted(by_grade) for group in by_grade[grade]]
    count = min(len(groups) - 1, max(1, round(share * len(groups))))
    held = {groups[int((index + 0.5) * len(groups) / count)] for index in range(count)}
    return [replace(sample, split="val") if sample.group in held else sample for sample in samples]
