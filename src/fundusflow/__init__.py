"""From colour fundus photographs to masks, grades and metric tables."""

import os

# Patients' photographs are on these machines, so no library may call home.
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
