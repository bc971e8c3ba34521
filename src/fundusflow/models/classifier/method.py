import numpy as np
import torch

from fundusflow.imaging.normalise import normalise
from fundusflow.imaging.photograph import Photograph
from fundusflow.inference.hardware import choose_device
from fundusflow.inference.method import Method, Options
from fundusflow.inference.model_file import ModelCard, Weights
from fundusflow.inference.network import on_arrays, ready
from fundusflow.models.classifier.network import Classifier, squared
from fundusflow.models.classifier.settings import ClassifierModel
from fundusflow.tasks.findings import Findings, Grade


def load(card: ModelCard, weights: Weights, options: Options) -> Method:
    model, device = ClassifierModel(**card.settings), choose_device(options.device)
    network = ready(Classifier(model), weights, device)
    run = on_arrays(network)

    def classify(photograph: Photograph) -> Findings:
        image = squared(normalise(photograph, model.view).rgb, model.view.diameter)
        views = np.stack([image, image[:, ::-1]] if options.tta else [image])
        logits = torch.from_numpy(run(views))
        by_grade = logits.double().sigmoid().mean(dim=0).split(network.steps)
        grades = {}
        for name, chances in zip(network.outputs, by_grade, strict=True):
            at_least = np.minimum.accumulate(chances.numpy())
            grades[name] = Grade(int(np.count_nonzero(at_least >= 0.5)), tuple(at_least.tolist()))
        return Findings(grades=grades)

    return classify
