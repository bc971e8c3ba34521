"""DRIVE: 20 training and 20 test photographs with vessel masks and fields of view."""

from fundusflow.datasets.declaration import Archive, Dataset
from fundusflow.datasets.folder import Folder
from fundusflow.datasets.manifest import Sample, Split

DROPBOX = "https://www.dropbox.com/sh/z4hbbzqai0ilqht/{}?dl=1"

PHOTOGRAPH = r"(\d\d)_(training|test)\.tif"
FIRST_OBSERVER = r"(\d\d)_manual1\.gif"
FIELD = r"(\d\d)_(?:training|test)_mask\.gif"


def read(folder: Folder) -> list[Sample]:
    vessels, fields = folder.find(FIRST_OBSERVER), folder.find(FIELD)
    samples = []
    for (number, part), image in folder.find(PHOTOGRAPH).items():
        split: Split = "test" if part == "test" else "train"
        mask = vessels.get((number,))
        # Today's test.zip has no vessel labels. They are then unknown, never absent.
        if mask is None and split == "train":
            raise folder.missing(f"{number}_manual1.gif")
        name, field = f"{number}_{part}", fields.get((number,))
        samples.append(
            Sample(name, image, split, name, {"vessels": mask} if mask else {}, field_mask=field)
        )
    return samples


DRIVE = Dataset(
    name="drive",
    folder="drive",
    credit="Staal et al., 2004",
    terms="research and education; no redistribution",
    home="https://drive.grand-challenge.org/",
    published_images=40,
    labels=("vessels",),
    archives=(
        Archive(
            "drive-training",
            "training.zip",
            r"\d\d_training\.tif",
            DROPBOX.format("AADp_8oefNFs2bjC2kzl2_Fqa/training.zip"),
            "sha256:7101e19598e2b7aacdbd5e6e7575057b9154a4aaec043e0f4e28902bf4e2e209",
        ),
        Archive(
            "drive-test",
            "test.zip",
            r"\d\d_test\.tif",
            DROPBOX.format("AABuUJQJ5yG5oCuziYzYu8jWa/test.zip"),
            "sha256:d76c95c98a0353487ffb63b3bb2663c00ed1fde7d8fdfd8c3282c6e310a02731",
        ),
    ),
    photographs=PHOTOGRAPH,
    annotations=f"{FIRST_OBSERVER}|{FIELD}",
    read=read,
    validation_share=0.25,
)
