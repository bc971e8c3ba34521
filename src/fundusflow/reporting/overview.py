from fundusflow.schema import Strict

SYNTHETIC_WARNING = "SYNTHETIC DATA: these figures come from phantoms, and say nothing about eyes."


class Overview(Strict):
    """What a reader must know about a study to read its tables."""

    study: str
    budget: str
    synthetic: bool
    homes: dict[str, str]  # the dataset that each experiment trains and validates on
    missing: list[str]  # datasets
    left_out: list[str]  # what their absence cost

    @property
    def stamp(self) -> str:
        return f"Study {self.study}, {self.budget} budget" + self.synthetic * ", synthetic data"

    @property
    def warnings(self) -> list[str]:
        lines = [SYNTHETIC_WARNING] if self.synthetic else []
        if self.missing:
            lines.append(f"Run without these datasets: {', '.join(self.missing)}.")
        if self.left_out:
            lines.append(f"Left out for lack of data: {', '.join(self.left_out)}.")
        return lines
