"""CHASE_DB1: both eyes of 14 children, with vessel masks."""

from fundusflow.datasets.declaration import Archive, Dataset
from fundusflow.datasets.folder import Folder
from fundusflow.datasets.manifest import Sample, Split

ADDRESS = "https://researchinnovation.kingston.ac.uk/files/40659508/CHASEDB1.zip"
PHOTOGRAPH = r"image_(\d\d)([lr])\.jpg"
FIRST_OBSERVER = r"image_(\d\d)([lr])_1stho\.png"
LAST_FOR_TRAINING = 10  # there is no official split; most papers test on the last eight eyes


def read(folder: Folder) -> list[Sample]:
    vessels = folder.find(FIRST_OBSERVER)
    samples = []
    for (child, eye), image in folder.find(PHOTOGRAPH).items():
        name = f"Image_{child}{eye.upper()}"
        if (child, eye) not in vessels:
            raise folder.missing(f"{name}_1stHO.png")
        split: Split = "train" if int(child) <= LAST_FOR_TRAINING else "test"
        samples.append(Sample(name, image, split, child, {"vessels": vessels[child, eye]}))
    return samples


CHASE_DB1 = Dataset(
    name="chase_db1",
    folder="chase_db1",
    credit="Fraz et al., 2012",
    terms="CC BY 4.0",
    home=ADDRESS,
    published_images=28,
    labels=("vessels",),
    archives=(Archive("chase_db1", "CHASEDB1.zip", PHOTOGRAPH, ADDRESS),),
    photographs=PHOTOGRAPH,
    annotations=FIRST_OBSERVER,
    read=read,
)
