from typing import TYPE_CHECKING

import numpy as np

from fundusflow.imaging.arrays import in_square
from fundusflow.imaging.photograph import Photograph
from fundusflow.inference.method import Method, Options
from fundusflow.inference.model_file import ModelCard, Weights
from fundusflow.inference.runner import load_network
from fundusflow.models.quality.settings import QualityModel
from fundusflow.tasks.findings import Findings, Grade

if TYPE_CHECKING:
    from fundusflow.inference.network import Network


def load(card: ModelCard, weights: Weights, options: Options) -> Method:
    model = QualityModel(**card.settings)

    def build() -> "Network":
        from fundusflow.models.signs import SignNetwork

        return SignNetwork(model.outputs, model.contrast_unit)

    run = load_network(build, weights, options.device)

    def judge(photograph: Photograph) -> Findings:
        rgb, field, _ = photograph.cropped(model.diameter)
        image = in_square(rgb * field[..., None], model.diameter)
        views = np.stack([image, image[:, ::-1]] if options.tta else [image])
        logits = run(views).mean(axis=0, dtype=float)
        chances = dict(zip(model.outputs, (1 / (1 + np.exp(-logits))).tolist(), strict=True))
        good = chances.pop("quality")
        return Findings(grades={"quality": Grade(int(good >= 0.5), (good,))}, faults=chances)

    return judge
