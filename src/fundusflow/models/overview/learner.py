"""Training on grades, and on where the lesions are, so that the grade comes to rest on them."""

import torch
from torch import Tensor, nn

from fundusflow.inference.model_file import as_part, read_card, read_weights, take_part
from fundusflow.inference.network import LESION_PRIOR_LOGIT, Network, load_weights
from fundusflow.models.overview.examples import OverviewExamples
from fundusflow.models.overview.part import PART, build
from fundusflow.models.overview.settings import OverviewJob
from fundusflow.models.signs import SIGNS
from fundusflow.targets import LESION_GROUPS, LESIONS
from fundusflow.tasks.retinopathy import Grader
from fundusflow.training.job import Trained, Work
from fundusflow.training.quantise import with_int8
from fundusflow.training.yes_or_no import (
    Draw,
    YesOrNoLearner,
    fit_yes_or_no,
    known_entropy,
    validation_images,
)

PLACES_WEIGHT = 0.5
SMOOTHING = 50  # places; with it, a batch without lesions still costs its false ones


class PointingNetwork(Network):
    """The overview, with a further layer that points to the lesions. Only training needs that."""

    def __init__(self) -> None:
        super().__init__()
        self.overview = build()
        self.point = nn.Conv2d(SIGNS, len(LESION_GROUPS), 1)
        nn.init.constant_(self.point.get_parameter("bias"), LESION_PRIOR_LOGIT)

    def forward(self, images: Tensor) -> Tensor:
        signs = self.overview.find_signs(images)
        return torch.cat([self.overview.answer(signs), self.point(signs).flatten(1).float()], dim=1)


class OverviewLearner(YesOrNoLearner):
    def loss(self, logits: Tensor, answers: Tensor) -> Tensor:
        entropy = known_entropy(logits, answers)
        marked = answers[:, 4:].nansum()
        return entropy[:, :4].mean() + PLACES_WEIGHT * entropy[:, 4:].sum() / (marked + SMOOTHING)


def train(job: OverviewJob, work: Work) -> Trained:
    assert work.start
    work.require_two_classes("dr")
    torch.manual_seed(job.seed)
    _, start = Grader.taken_from(read_weights(work.start))  # fitted without this network
    network = PointingNetwork()
    load_weights(network.overview.encoder, take_part("encoder", start)[0])

    def draw_from(split: str) -> Draw:
        return OverviewExamples(work.prepared, work.knowing(split, ["grade", *LESIONS]))

    trained = fit_yes_or_no(OverviewLearner(network, job.rate), draw_from, job, work)
    own = with_int8(build(), take_part("overview", trained)[0], validation_images(draw_from, job))
    weights = start | as_part(PART, own)
    return Trained("compact", job.model, weights, read_card(work.start).thresholds)
