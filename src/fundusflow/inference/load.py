from pathlib import Path

from fundusflow.inference.method import Method
from fundusflow.inference.model_file import read_card, read_weights


def load_method(path: Path, device: str = "auto", tta: bool = False) -> Method:
    """The method in a model file. Only learned ones pay for importing torch."""
    card = read_card(path)
    if card.kind in ("compact", "playout", "basu-dcnn"):
        from fundusflow.inference.learned import learned_method

        return learned_method(card, read_weights(path), device, tta)
    from fundusflow.inference.classical import classical_method

    return classical_method(card.kind, card.settings)
