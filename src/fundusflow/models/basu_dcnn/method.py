import numpy as np
import torch

from fundusflow.imaging.crop import resize
from fundusflow.imaging.photograph import Photograph
from fundusflow.inference.hardware import choose_device
from fundusflow.inference.method import Method, Options
from fundusflow.inference.model_file import ModelCard, Weights
from fundusflow.inference.network import on_arrays, ready
from fundusflow.models.basu_dcnn.network import Dcnn
from fundusflow.models.basu_dcnn.settings import DcnnModel
from fundusflow.tasks.findings import Findings, Grade


def load(card: ModelCard, weights: Weights, options: Options) -> Method:
    model, device = DcnnModel(**card.settings), choose_device(options.device)
    run = on_arrays(ready(Dcnn(model), weights, device))

    def diagnose(photograph: Photograph) -> Findings:
        image = resize(photograph.rgb, (model.side, model.side))
        views = np.stack([image, image[:, ::-1]] if options.tta else [image])
        logits = torch.from_numpy(run(views))
        chance = float(logits.double().sigmoid().mean())
        return Findings(grades={"grade": Grade(None, (chance,))})

    return diagnose
