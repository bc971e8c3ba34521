"""Reading a sheet, which opens no photograph."""

import csv
import datetime
import random
import zipfile

import openpyxl
import pytest
import yaml

from fundusflow.datasets.own import OwnDataset
from fundusflow.datasets.roles import parse_columns
from fundusflow.datasets.sheet import read_sheet
from fundusflow.errors import FundusflowError

IMAGES = [f"photos/{n:02}.jpg" for n in range(40)]
PATIENTS = [str(1000 + n // 2) for n in range(40)]
SPLITS = ["train"] * 30 + ["test"] * 10


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def as_csv(columns, separator=","):
    columns = {"image": IMAGES[: len(next(iter(columns.values())))]} | columns
    with open("sheet.csv", "w", newline="", encoding="utf-8") as file:  # noqa: PTH123
        writer = csv.writer(file, delimiter=separator)
        writer.writerows([columns, *zip(*columns.values(), strict=True)])
    return "sheet.csv"


def listing(sheet, config="{}"):
    dataset = OwnDataset.checked({"sheet": sheet} | yaml.safe_load(config), "the config")
    # As a rule hands it to its job.
    return OwnDataset.model_validate_json(dataset.model_dump_json()).listing


def samples(sheet, config="{}"):
    found = listing(sheet, config)
    assert not found.problems
    return list(found.samples.values())


def problems(sheet, config="{}"):
    return "\n".join(listing(sheet, config).problems)


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


@pytest.mark.parametrize(
    ("heading", "cells", "role"),
    [
        ("MRN", PATIENTS, "patient"),
        ("Hospital no", PATIENTS, "patient"),
        ("study_id", [f"S{n // 20}" for n in range(40)], "patient"),
        ("Kürzel", [chr(65 + n // 4) * 2 for n in range(40)], "patient"),
        ("Akte", ["" if n % 2 else cell for n, cell in enumerate(PATIENTS)], "patient"),
        ("partition", SPLITS, "split"),
        ("Group", [f"{split.title()} set" for split in SPLITS], "split"),
        ("Use", [""] * 30 + ["test"] * 10, "split"),
        ("ICDR", ["0", "1"] * 20, "grade"),
        ("Befund", ["no DR", "mild NPDR"] * 20, "grade"),
        ("vesels", [f"v/{n}.png" for n in range(40)], "vessels"),
    ],
)
def test_a_column_that_could_fill_a_role_stops_with_the_line_that_settles_it(heading, cells, role):
    sheet = as_csv({heading: cells})
    line = f'columns: {{ {role}: "{heading}" }}'
    assert line in problems(sheet)
    assert samples(sheet, f"ignore: [{heading}]") == samples(as_csv({"notes": [""] * 40}))
    if all(cells):
        assert samples(as_csv({heading: cells}), line) == samples(as_csv({role: cells}))


def test_no_label_is_guessed_for_pictures_under_an_unknown_heading():
    assert 'columns: { LABEL: "truth" }' in problems(as_csv({"truth": ["a.png", "b.png"]}))


def test_ordinary_columns_raise_no_doubt_and_the_harmless_ones_are_subgroups():
    rng = random.Random(0)
    columns = {
        "Camera": ["Topcon"] * 19 + ["topcon "] + ["Canon"] * 19 + ["Mrs Doe's own"],
        "Eye": ["OD", "OS"] * 20,
        "Age": [str(rng.randrange(40, 80)) for _ in range(40)],
        "Seen": ["2024-01-05", "2024-01-06"] * 20,
        "Notes": ["", "blurred", "", "cataract"] * 10,
        "Accession": [str(9000 + n) for n in range(40)],
        "Consultant name": ["Doe"] * 20 + ["Roe"] * 20,
    }
    found = samples(as_csv(columns | {"patient": PATIENTS}))
    assert found[19].subgroups == {"Camera": "Topcon", "Eye": "OS"}
    assert found[39].subgroups["Camera"] == "other"
    assert samples("sheet.csv", "subgroups: [age]")[0].subgroups == {"Age": columns["Age"][0]}
    assert samples("sheet.csv", "subgroups: []")[0].subgroups == {}
    assert "'site' is not valid" in problems("sheet.csv", "subgroups: [site]")
    del columns["Consultant name"]
    assert len({sample.group for sample in samples(as_csv(columns))}) == 40


def test_a_patient_is_one_however_typed():
    cells = ["017", "17", "17.0", "P-007", "p7", "1-17", "11-7", "170"]
    groups = [sample.group for sample in samples(as_csv({"patient": cells}))]
    assert [groups.index(group) for group in groups] == [0, 0, 0, 3, 3, 5, 6, 7]


@pytest.mark.parametrize("cell", ["", "unknown", "#N/A", "#REF!", "Inf", "1.23457E+11"])
def test_a_lost_patient_is_a_problem(cell):
    assert "row 3: " in problems(as_csv({"patient": ["1", cell, "2"]}))


@pytest.mark.parametrize("cells", [["17", "17 (repeat)"], ["17", "ca. 17"], ["P17L", "P17R"]])
def test_a_patient_with_a_remark_or_an_eye_is_a_problem(cells):
    assert f"row 3: the patient '{cells[1]}' may be that of row 2" in problems(
        as_csv({"patient": cells})
    )
    assert not problems(as_csv({"patient": ["A17", "B17", "17", "17b"]}))


def test_merged_cells_hold_for_each_of_their_rows():
    book = workbook(["Study"], ["image", "patient"], ["a.jpg", 7], ["b.jpg"], ["c.jpg", 8])
    book.active.merge_cells("A1:B1")
    book.active.merge_cells("B3:B4")
    book.save("sheet.xlsx")
    a, b, c = samples("sheet.xlsx")
    assert a.group == b.group != c.group


def test_two_tabs_of_photographs_need_a_choice():
    book = workbook(["Column", "Meaning"], ["image", "the file"], ["grade", "0 to 4"])
    for tab, heading in ("2023", "image"), ("2024", "Foto"):
        book.create_sheet(tab).append([heading])
        book[tab].append([f"{tab}.jpg"])
    book.save("sheet.xlsx")
    with pytest.raises(FundusflowError, match="in the tabs '2023' and '2024'"):
        listing("sheet.xlsx")
    assert [s.id for s in samples("sheet.xlsx", "{tab: 2024, columns: {image: foto}}")] == ["2024"]


@pytest.mark.parametrize(
    ("cell", "is_calculated", "grade"),
    [
        ('r="B2"><f>1+1</f><v/>', False, "problem"),
        ('r="B2"><f>1+1</f><v>0</v>', False, "problem"),
        ('r="B2"><f>1-1</f><v>0</v>', True, 0),
        ('r="B2" t="str"><f>""</f><v></v>', True, None),
    ],
)
def test_a_formula_counts_only_with_its_saved_value(cell, is_calculated, grade):
    book = workbook(["image", "grade"], ["a.jpg", 12345])
    book.calculation.fullCalcOnLoad = not is_calculated
    book.save("draft.xlsx")
    with zipfile.ZipFile("draft.xlsx") as draft, zipfile.ZipFile("sheet.xlsx", "w") as sheet:
        for name in draft.namelist():
            sheet.writestr(
                name, draft.read(name).decode().replace('r="B2" t="n"><v>12345</v>', cell)
            )
    if grade == "problem":
        assert "row 2: a formula has no saved value" in problems("sheet.xlsx")
    else:
        assert samples("sheet.xlsx")[0].grade == grade


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("quotes", [{5: '"blurred'}, {5: '"blurred', 6: 'at 5"'}, {39: '"last'}])
def test_a_stray_quote_never_swallows_rows(quotes, order, tmp_path):
    rows = [["image", "notes"], *([image, quotes.get(n, "")] for n, image in enumerate(IMAGES))]
    (tmp_path / "sheet.csv").write_text("\n".join(",".join(row[::order]) for row in rows))
    assert f'row {min(quotes) + 2}: a quote (")' in problems("sheet.csv")


@pytest.mark.parametrize("separator", ",;\t")
def test_any_text_in_quotes_comes_through_as_typed(separator, tmp_path):
    rng = random.Random(1)
    notes = ["".join(rng.choices('ab é0=,;"\t', k=12)).strip() for _ in range(39)]
    notes.append("two lines,\nwith commas, and more")
    sheet = read_sheet(tmp_path / as_csv({"notes": notes}, separator))
    assert not sheet.problems
    assert [row.cells["notes"] for row in sheet.rows] == notes


def test_a_workbook_gives_every_column_as_typed(tmp_path):
    book = workbook(
        ["Photo", "MRN", "Side", "code", "code", None, "day", "ratio", "share", "long"],
        ["a.jpg", 7, "O.D.", 12, "007", "x", datetime.date(2024, 1, 2), 2.5, 0.075, 0.123],
    )
    formats = {"B2": "000", "D2": '"P"\\-000', "H2": "0.00", "I2": "0.0%", "J2": "0.0"}
    for cell, number_format in formats.items():
        book.active[cell].number_format = number_format
    book.save("sheet.xlsx")
    with pytest.raises(FundusflowError, match="'patent' is not valid here, did you mean 'patient'"):
        read_sheet(tmp_path / "sheet.xlsx", parse_columns(["patent=MRN"]))
    [row] = read_sheet(tmp_path / "sheet.xlsx", parse_columns(["patient=mrn"])).rows
    assert (row.image, row.patient, row.eye) == (tmp_path / "a.jpg", "7", "right")
    assert row.cells == {
        **{"Photo": "a.jpg", "MRN": "007", "Side": "O.D.", "code": "P-012", "code (2)": "007"},
        **{"column 6": "x", "day": "2024-01-02", "ratio": "2.50", "share": "7.5%", "long": "0.123"},
    }


def test_without_a_config_a_doubt_names_the_option(tmp_path):
    sheet = read_sheet(tmp_path / as_csv({"Hospital no": PATIENTS, "partition": SPLITS}))
    with pytest.raises(FundusflowError, match="add --column 'patient=Hospital no'"):
        sheet.check()
    read_sheet(sheet.path, parse_columns(["patient="])).check()


WORDS = {
    0: ["0", "No DR", "none", "no apparent retinopathy", "Normal", "0 - No DR", "no_dr"],
    1: ["1.0", "mild", "Mild NPDR", "mild non-proliferative diabetic retinopathy", "Grade 1"],
    2: ["2,0", "Moderate NPDR", "moderate (2)", "mod"],
    3: ["03", "Severe", "very severe NPDR"],
    4: ["PDR", "Proliferative DR", "4: proliferative", "Proliferate_DR"],
    None: ["", "ungradable", "Ungradeable", "N/A", "not graded"],
}


@pytest.mark.parametrize("grade", WORDS)
def test_grades_are_read_as_clinics_write_them(grade):
    assert {sample.grade for sample in samples(as_csv({"grade": WORDS[grade]}))} == {grade}


@pytest.mark.parametrize(
    "cell",
    [
        *("5", "-1", "2.5", "1-2", ">2", "2?", "R2", "None", "DR", "NPDR", "non-proliferative"),
        *("mild PDR", "no PDR", "1 - moderate", "mild to moderate"),
    ],
)
def test_an_unclear_grade_is_a_problem(cell):
    assert f"row 3: the grade '{cell}'" in problems(as_csv({"grade": ["0", cell]}))


@pytest.mark.parametrize(
    ("name", "scale", "cells", "grades"),
    [
        ("grade", "{R0: 0, R1: 1, R3A: 4, X: ungradable}", "r0 R3A X U", [0, 4, None, None]),
        ("grade", "[1, 2, 3, 4, 5]", "1 5 2.0", [0, 4, 1]),
        ("glaucoma", "[no, suspect, definite]", "No definite Suspect", [0, 2, 1]),
        ("cataract", "{no: 0, yes: 1}", "N yes TRUE", [0, 1, 1]),
        ("haze", '["-", "+", "++"]', "++ - +", [2, 0, 1]),
        ("amd", "4", "3 0 ungradable", [3, 0, None]),
    ],
)
def test_any_scale_is_read_through_the_config(name, scale, cells, grades):
    sheet, config = as_csv({name.title(): cells.split()}), f"grades: {{{name}: {scale}}}"
    assert [sample.grades.get(name) for sample in samples(sheet, config)] == grades
    assert listing(sheet, config).labels == (name,)
    own = {} if name == "grade" else {name: max(filter(None, grades)) + 1}
    assert OwnDataset(sheet=sheet, **yaml.safe_load(config)).scales == own
    assert "'7'" in problems(as_csv({name: ["7"]}), config)
    assert f"no column '{name}'" in problems(as_csv({"notes": ["x"]}), config)


@pytest.mark.parametrize(
    "scale", ["id: 2", "ex: 2", "dr: 2", "a: 1", "a: [x, X]", "a: {x: y}", "grade: [a, b]"]
)
def test_a_scale_that_cannot_work_is_refused(scale):
    with pytest.raises(FundusflowError, match="grades"):
        listing("sheet.csv", f"grades: {{{scale}}}")


def test_a_models_grades_do_not_pass_for_truth():
    sheet = as_csv({"dr_probability": ["0.9"], "grade": ["2"]})
    assert "its grades are a model's" in problems(sheet)
    assert samples(sheet, "columns: {grade: null}")[0].grade is None
