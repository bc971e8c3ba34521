"""HRF: 15 healthy, 15 diabetic and 15 glaucomatous eyes, with vessel masks."""

from fundusflow.datasets.declaration import Archive, Dataset
from fundusflow.datasets.folder import Folder
from fundusflow.datasets.manifest import Sample, Split

ADDRESS = "https://www5.cs.fau.de/fileadmin/research/datasets/fundus-images/all.zip"
PHOTOGRAPH = r"(\d\d)_(h|dr|g)\.jpg"
VESSELS = r"(\d\d)_(h|dr|g)\.tif"
FIELD = r"(\d\d)_(h|dr|g)_mask\.tif"
LAST_FOR_TRAINING = 12  # there is no official split


def read(folder: Folder) -> list[Sample]:
    vessels, fields = folder.find(VESSELS), folder.find(FIELD)
    samples = []
    for key, image in folder.find(PHOTOGRAPH).items():
        name = "_".join(key)
        split: Split = "train" if int(key[0]) <= LAST_FOR_TRAINING else "test"
        samples.append(Sample(name, image, split, name, field_mask=fields.get(key)))
        if key in vessels:
            samples[-1].masks["vessels"] = vessels[key]
    return samples


HRF = Dataset(
    name="hrf",
    folder="hrf",
    credit="Budai et al., 2013",
    terms="CC BY 4.0",
    home=ADDRESS,
    published_images=45,
    labels=("vessels",),
    archives=(Archive("hrf", "all.zip", VESSELS, ADDRESS),),
    photographs=PHOTOGRAPH,
    annotations=f"{VESSELS}|{FIELD}",
    read=read,
)
