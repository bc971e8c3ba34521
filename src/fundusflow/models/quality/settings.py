from typing import Literal

from pydantic import PositiveFloat, PositiveInt

from fundusflow.imaging.normalise import Preprocessing
from fundusflow.models.compact.settings import SHIPPED_ENCODER
from fundusflow.models.recipe import Context, DrawnRecipe
from fundusflow.schema import Strict
from fundusflow.targets import FAULTS, SPOTS
from fundusflow.training.settings import DrawnJob, Preparation


class QualityModel(Strict):
    diameter: PositiveInt = 288  # of the field of view, which keeps its own light
    contrast_unit: PositiveFloat = 58  # grey levels, as in ImageNet
    outputs: tuple[str, ...] = ("quality", *FAULTS)


class QualityJob(DrawnJob):
    model: QualityModel

    @property
    def preparation(self) -> Preparation:
        view = Preprocessing(diameter=self.model.diameter)
        return Preparation(labels=("quality", *SPOTS), view=view, even_light=False)

    @property
    def labels(self) -> tuple[str, ...]:
        return ("quality",)

    @property
    def pretrained_encoder(self) -> str:
        return SHIPPED_ENCODER


class QualityRecipe(DrawnRecipe):
    method = starts_from = "quality"

    start: Literal["imagenet"] = "imagenet"
    continues: None = None
    diameter: PositiveInt = QualityModel().diameter
    batch: PositiveInt = 16
    epochs: PositiveInt = 4  # more learn the ratings by heart
    rate: PositiveFloat = 0.0015

    def job(self, context: Context) -> QualityJob:
        return QualityJob(model=QualityModel(diameter=self.diameter), **self.schedule(context))


JOB, RECIPE = QualityJob, QualityRecipe
