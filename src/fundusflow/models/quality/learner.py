from functools import partial

import torch
from safetensors.numpy import load_file

from fundusflow.inference.network import load_weights
from fundusflow.models.quality.examples import QualityExamples
from fundusflow.models.quality.settings import QualityJob
from fundusflow.models.signs import SignNetwork
from fundusflow.training.job import Trained, Work
from fundusflow.training.quantise import with_int8
from fundusflow.training.yes_or_no import Draw, YesOrNoLearner, fit_yes_or_no, validation_images


def train(job: QualityJob, work: Work) -> Trained:
    assert work.encoder
    work.require_two_classes("quality")
    torch.manual_seed(job.seed)
    build = partial(SignNetwork, job.model.outputs, job.model.contrast_unit)
    network = build()
    imagenet = load_file(work.encoder)
    load_weights(network.encoder, {name: imagenet[name] for name in network.encoder.state_dict()})

    def draw_from(split: str) -> Draw:
        return QualityExamples(work.prepared, work.split(split), job.model)

    weights = fit_yes_or_no(YesOrNoLearner(network, job.rate), draw_from, job, work)
    weights = with_int8(build(), weights, validation_images(draw_from, job))
    return Trained("quality", job.model, weights)
