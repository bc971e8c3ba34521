from pydantic import PositiveFloat, PositiveInt

from fundusflow.imaging.normalise import Preprocessing
from fundusflow.models.add_on import AddOnJob, AddOnRecipe
from fundusflow.models.recipe import Context
from fundusflow.targets import LESIONS
from fundusflow.training.settings import Preparation

# So coarse that every camera reaches it, and resolution cannot tell cameras apart.
VIEW = Preprocessing(diameter=512, light_window=0.3)


class OverviewJob(AddOnJob):
    @property
    def preparation(self) -> Preparation:
        # A simulated camera must come before the light is evened, as a real one does.
        return Preparation(labels=(*LESIONS, "grade"), view=VIEW, even_light=False)


class OverviewRecipe(AddOnRecipe):
    method = "compact-overview"

    batch: PositiveInt = 8
    epochs: PositiveInt = 14
    rate: PositiveFloat = 0.001

    def job(self, context: Context) -> OverviewJob:
        return OverviewJob(model=self.lesion_model(context), **self.schedule(context))


JOB, RECIPE = OverviewJob, OverviewRecipe
