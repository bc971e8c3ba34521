"""The jobs of the workflow. Each imports the heavy libraries that it needs, and no others."""

from fundusflow.cli.steps import cohort, data, models, outputs

STEPS = (*data.STEPS, *models.STEPS, *outputs.STEPS, *cohort.STEPS)
