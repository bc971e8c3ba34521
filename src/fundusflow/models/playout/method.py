from fundusflow.inference.hardware import choose_device
from fundusflow.inference.method import Method, Options
from fundusflow.inference.model_file import ModelCard, Weights
from fundusflow.inference.network import as_runner, ready
from fundusflow.inference.segmenter import Segmenter
from fundusflow.inference.views import VIEWS
from fundusflow.models.playout.network import MultitaskNetwork
from fundusflow.models.playout.settings import PlayoutModel


def load(card: ModelCard, weights: Weights, options: Options) -> Method:
    model = PlayoutModel(**card.settings)
    network = ready(MultitaskNetwork(model), weights, choose_device(options.device))
    views = len(VIEWS) if options.tta else 1
    return Segmenter(as_runner(network), model.view, card.thresholds, views, options.logits)
