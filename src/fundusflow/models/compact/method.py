from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from fundusflow.errors import FundusflowError
from fundusflow.inference.method import Options
from fundusflow.inference.model_file import ModelCard, Weights, take_part
from fundusflow.inference.runner import MaskRunner, load_network
from fundusflow.inference.segmenter import Segmenter
from fundusflow.inference.views import VIEWS
from fundusflow.models.compact.settings import CompactModel
from fundusflow.models.overview import part as overview
from fundusflow.models.verifier import part as verifier
from fundusflow.own_code import OwnCode
from fundusflow.runs import CODE_FOLDER
from fundusflow.tasks.retinopathy import Grader

if TYPE_CHECKING:
    from fundusflow.inference.network import Network


def load(card: ModelCard, weights: Weights, options: Options) -> Segmenter:
    model = CompactModel(**card.settings)
    if model.network:
        model = model.model_copy(update={"network": _named_code(card, model.network, options)})
    grader, weights = Grader.taken_from(weights)
    verifier_weights, weights = take_part(verifier.PART, weights)
    overview_weights, weights = take_part(overview.PART, weights)
    network = mask_runner(model, weights, options.device)
    views = len(VIEWS) if options.tta else model.looks
    segmenter = Segmenter(
        network, model.view, card.thresholds, views, options.logits, model.widen_below, grader
    )
    if verifier_weights:
        judge = load_network(verifier.build, verifier_weights, options.device)
        segmenter = replace(segmenter, verify=partial(verifier.verify, judge))
    if overview_weights:
        classifier = load_network(overview.build, overview_weights, options.device)
        segmenter = replace(segmenter, overview=partial(overview.overview, classifier))
    return segmenter


def mask_runner(model: CompactModel, weights: Weights, device: str) -> MaskRunner:
    def build() -> "Network":
        from fundusflow.models.compact.network import CompactNetwork

        return CompactNetwork(model)

    return MaskRunner(load_network(build, weights, device), model.outputs, model.stride)


def _named_code(card: ModelCard, trained_with: OwnCode, options: Options) -> OwnCode:
    """A model file never imports code by itself: whoever loads it names the code."""
    copy = f"The run's folder has a copy of it, {CODE_FOLDER}/{trained_with}."
    if not options.network:
        raise FundusflowError(
            f"The network of {card.name} is defined by code, {trained_with}. If you trust that "
            f"code, name it: --network {trained_with}. {copy}"
        )
    named = OwnCode.checked(options.network, "--network")
    if (named.name, named.version) != (trained_with.name, trained_with.version):
        raise FundusflowError(f"{named} is not the code that {card.name} was trained with. {copy}")
    return named
