"""The risk of macular oedema, by IDRiD's rule: how near hard exudates come to the fovea."""

import numpy as np

from fundusflow.imaging.photograph import Photograph
from fundusflow.tasks.findings import Findings, Grade
from fundusflow.tasks.lesions import exudate_distances
from fundusflow.tasks.task import Measured, Measurements, Task

NEAR = 1.0  # disc diameters
# In disc areas. Less is more often a stray mark than an exudate that a reader would count.
LEAST_NEAR, LEAST_ANYWHERE = 0.002, 0.005


class Oedema(Task):
    name = "oedema"
    needs = ("lesions", "disc", "grade")
    columns = ("oedema_grade",)

    def derive(self, photograph: Photograph, findings: Findings) -> Findings:
        distances = exudate_distances(photograph, findings)
        if distances is None:
            return Findings()
        disc_area = np.count_nonzero(findings.masks["disc"])
        if findings.grade == 0:  # then bright marks are something else
            grade = 0
        elif np.count_nonzero(distances <= NEAR) >= LEAST_NEAR * disc_area:
            grade = 2
        else:
            grade = int(len(distances) >= LEAST_ANYWHERE * disc_area)
        return Findings(grades={"oedema_grade": Grade(grade)})

    def measure(self, measured: Measured) -> Measurements:
        grade = measured.findings.grades.get("oedema_grade")
        return {"oedema_grade": grade.value} if grade else {}
