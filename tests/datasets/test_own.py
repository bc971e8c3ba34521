import numpy as np
import openpyxl
import pytest
from layouts import phantom, save

from fundusflow.datasets.own import OwnDataset
from fundusflow.errors import FundusflowError

HEADER = ["image", "patient", "split", "grade", "ex"]
ROWS = [
    ["photos/œil 1.png", "7", "train", "3", "masks/œil 1_ex.png"],
    ["photos/2.png", "7", "train", "0", "none"],
    ["photos/2_b.png", "8", "val", "", ""],
    ["photos/21.png", "9", "test", "2", "masks/21.png"],
]


@pytest.fixture(autouse=True)
def files(tmp_path):
    for seed, (image, *_, mask) in enumerate(ROWS):
        save(tmp_path / image, phantom(seed).rgb)
        if mask.startswith("masks"):
            save(tmp_path / mask, phantom(seed).masks["ex"])


def text(rows, mark=","):
    return "".join(mark.join(row) + "\r\n" for row in rows)


def read(folder, content, name="sheet.csv", **options):
    if isinstance(content, str):
        (folder / name).write_text(content, encoding="utf-8", newline="")
    else:
        book = openpyxl.Workbook()
        book.active.append(["Notes"])
        sheet = book.create_sheet()
        for row in content:
            sheet.append([int(cell) if cell.isdecimal() else cell or None for cell in row])
        book.save(folder / (name := "sheet.xlsx"))
    return OwnDataset(sheet=folder / name, **options).read(seed=0)


def test_a_sheet_gives_what_it_says(tmp_path):
    samples = read(tmp_path, text([HEADER, *ROWS]))
    assert [(s.id, s.split, s.grade, s.masks) for s in samples] == [
        ("œil_1", "train", 3, {"ex": tmp_path / "masks/œil 1_ex.png"}),
        ("2", "train", 0, {"ex": None}),
        ("2_b", "val", None, {}),
        ("21", "test", 2, {"ex": tmp_path / "masks/21.png"}),
    ]
    assert samples[0].group == samples[1].group != samples[2].group


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + text([HEADER, *ROWS], ";"),
        text([HEADER, *ROWS], "\t"),
        text([["Clinic study, 2026"], [], HEADER, ROWS[0], [""] * 5, *ROWS[1:], []], ";"),
        text([["Image Path ", "Patient_ID", "SPLIT", "DR grade", "Hard exudates mask"], *ROWS]),
        text(
            [
                [*row[::-1], note]
                for row, note in zip([HEADER, *ROWS], ["Eye", "L", "R", "L", "R"], strict=True)
            ]
        ),
        text([HEADER, *ROWS], " , ").replace("train", "Training").replace(" 3 ", " 3.0 "),
        text([HEADER, *ROWS]).replace("/", "\\"),
        text([HEADER, *ROWS]).replace("photos/", "D:\\study\\photos\\"),
        [["A title"], [], HEADER, *ROWS],
    ],
)
def test_a_sheet_as_people_save_it_reads_the_same(content, tmp_path):
    assert read(tmp_path, content) == read(tmp_path, text([HEADER, *ROWS]), "clean.csv")


def test_all_problems_come_together_with_their_rows(tmp_path):
    save(tmp_path / "small.png", np.eye(9, dtype=bool))
    save(
        tmp_path / "classes.png",
        np.uint8(phantom(0).masks["ex"]) + 2 * np.uint8(phantom(0).masks["ma"]),
    )
    save(tmp_path / "inverted.png", ~phantom(0).masks["ex"])
    rows = [
        [*HEADER, "vesels"],
        ["photos/œil 1.png", "7", "train", "mild", "classes.png"],
        ["photos/2.png", "7", "test", "0", "small.png"],
        ["photos/lost.png", "8", "", "1", ""],
        ["photos/œil 1.png", "9", "test", "2", "inverted.png"],
    ]
    with pytest.raises(FundusflowError) as error:
        read(tmp_path, text(rows))
    for expected in (
        r"row 1: the column 'vesels' is unknown; call it 'vessels'",
        r"row 2: the grade 'mild'",
        r"row 2: .*classes.png has \d colours",
        r"row 3: this patient is in test, but in train in row 2",
        r"row 3: .*small.png is 9x9",
        r"row 4: the split ''",
        r"row 4: .*lost.png does not exist",
        r"row 5: .* is in row 2 already",
        r"row 5: .*inverted.png is mostly marked",
    ):
        assert error.match(r"sheet\.csv, " + expected)


def test_another_encoding_is_named(tmp_path):
    (tmp_path / "sheet.csv").write_text(text([HEADER, *ROWS]), encoding="cp1252")
    with pytest.raises(FundusflowError, match="CSV UTF-8"):
        OwnDataset(sheet=tmp_path / "sheet.csv").read(0)


def test_made_splits_keep_a_patients_eyes_together(tmp_path):
    rows = [
        [str(save(tmp_path / f"{n // 2}" / f"{n % 2}.png", phantom(0).rgb)), f"P{n // 2}"]
        for n in range(20)
    ]
    samples = read(tmp_path, text([["image", "patient"], *rows]))
    assert sorted(s.split for s in samples) == ["test"] * 4 + ["train"] * 14 + ["val"] * 2
    assert all(
        left.split == right.split for left, right in zip(samples[::2], samples[1::2], strict=True)
    )
    assert len({sample.id for sample in samples}) == 20


@pytest.mark.parametrize(("without_mask", "masks"), [("unknown", {}), ("absent", {"ex": None})])
def test_folders_pair_masks_by_name(without_mask, masks, tmp_path):
    folders = {"images": tmp_path / "photos", "masks": {"ex": tmp_path / "masks"}}
    samples = OwnDataset(**folders, without_mask=without_mask, test_share=1).read(0)
    assert {sample.id: sample.masks for sample in samples} == {
        "2": masks,
        "2_b": masks,
        "21": {"ex": tmp_path / "masks/21.png"},
        "œil_1": {"ex": tmp_path / "masks/œil 1_ex.png"},
    }
    assert {sample.split for sample in samples} == {"test"}
    save(tmp_path / "masks/210.png", phantom(0).masks["ex"])
    with pytest.raises(FundusflowError, match=r"210\.png fits no photograph"):
        OwnDataset(**folders).read(0)


def test_only_lesions_can_be_absent(tmp_path):
    masks = dict.fromkeys(["ex", "vessels"], tmp_path / "masks")
    samples = OwnDataset(images=tmp_path / "photos", masks=masks, without_mask="absent").read(0)
    assert next(sample.masks for sample in samples if sample.id == "2") == {"ex": None}
    assert [sample.split for sample in samples].count("test") == 1


def test_testing_on_everything_overrides_the_sheets_splits(tmp_path):
    assert {s.split for s in read(tmp_path, text([HEADER, *ROWS]), test_share=1)} == {"test"}
