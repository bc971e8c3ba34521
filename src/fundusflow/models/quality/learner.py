import torch
from safetensors.numpy import load_file

from fundusflow.inference.network import load_weights
from fundusflow.models.quality.examples import QualityExamples
from fundusflow.models.quality.settings import QualityJob
from fundusflow.models.signs import SignNetwork
from fundusflow.training.job import Trained, Work
from fundusflow.training.yes_or_no import Draw, YesOrNoLearner, fit_yes_or_no


def train(job: QualityJob, work: Work) -> Trained:
    assert work.encoder
    work.require_two_classes("quality")
    torch.manual_seed(job.seed)
    network = SignNetwork(job.model.outputs, job.model.contrast_unit)
    imagenet = load_file(work.encoder)
    load_weights(network.encoder, {name: imagenet[name] for name in network.encoder.state_dict()})

    def draw_from(split: str) -> Draw:
        return QualityExamples(work.prepared, work.split(split), job.model)

    weights = fit_yes_or_no(YesOrNoLearner(network, job.rate), draw_from, job, work)
    return Trained("quality", job.model, weights)
