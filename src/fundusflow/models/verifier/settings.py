from pydantic import PositiveFloat, PositiveInt

from fundusflow.models.add_on import AddOnJob, AddOnRecipe
from fundusflow.models.recipe import Context
from fundusflow.targets import LESIONS
from fundusflow.training.settings import Preparation


class VerifierJob(AddOnJob):
    @property
    def preparation(self) -> Preparation:
        # It must meet the false marks that users get, some of which more views would remove.
        labels, view = (*LESIONS, "grade"), self.model.view
        return Preparation(labels=labels, view=view, pseudo_labels=True, teacher_tta=False)


class VerifierRecipe(AddOnRecipe):
    method = "compact-verified"

    batch: PositiveInt = 128
    epochs: PositiveInt = 6  # after many more, it doubts the lesions of cameras that it never saw
    rate: PositiveFloat = 0.008

    def job(self, context: Context) -> VerifierJob:
        return VerifierJob(model=self.lesion_model(context), **self.schedule(context))


JOB, RECIPE = VerifierJob, VerifierRecipe
