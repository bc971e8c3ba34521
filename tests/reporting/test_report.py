"""The tables, figures and page of a clinic's study, and tables of every layout."""

import csv
import os
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from clinic import CAMERAS, clinic_table, samples_of, write_clinic_scores
from layouts import phantom, save
from markdown_it import MarkdownIt
from sklearn import calibration, metrics

from fundusflow import __version__
from fundusflow.cli.steps import outputs
from fundusflow.datasets.manifest import write_manifest
from fundusflow.evaluation.measures import MEASURES
from fundusflow.evaluation.scores import METRIC_COLUMNS
from fundusflow.reporting.cells import Table
from fundusflow.reporting.comparison import comparisons
from fundusflow.reporting.curves import operating_curves
from fundusflow.reporting.export import read_results
from fundusflow.reporting.formats import latex
from fundusflow.reporting.layouts import LAYOUTS, layouts_for
from fundusflow.reporting.overview import Overview
from fundusflow.reporting.results import Results
from fundusflow.reporting.tables import score_tables
from fundusflow.reporting.training import training_curves
from fundusflow.runs import RunRecord, begin_run

CLINIC = clinic_table(seed=1, patients=60)
GRADED = CLINIC.dropna()
OVERVIEW = Overview(
    study="clinic", budget="reduced", synthetic=False, homes={"x": "drive"}, missing=[], left_out=[]
)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    scores = write_clinic_scores(folder, CLINIC, "shipped-lesions")
    picture = save(scores / "overlays/any.jpg", phantom(0).rgb)
    for image in CLINIC["image"]:
        shutil.copy(picture, scores / f"overlays/{image}.jpg")
    write_manifest(manifest := folder / "clinic.csv", samples_of(CLINIC))
    (folder / "duplicates.csv").write_text("split_a,split_b\n")
    receipts = [[path / ".done"] for path in (scores, scores.parents[1])]
    for (receipt,) in receipts:
        receipt.touch()
    outputs.tables(OVERVIEW, *receipts, [manifest], folder / "tables")
    others = [manifest], folder / "duplicates.csv", [], folder / "report.html"
    outputs.report(OVERVIEW, folder / "tables", *receipts, *others)
    return folder


def readable(study, name):
    return pd.read_csv(study / f"tables/readable/{name}.csv", keep_default_na=False)


def tables_of(rows):
    table = pd.DataFrame([{"note": "", "seed": ""} | row for row in rows], columns=METRIC_COLUMNS)
    results = Results(OVERVIEW, table, pd.DataFrame(), pd.DataFrame(), [], [])
    layouts = layouts_for(list(table["label"].unique()))
    return {table.name: table for table in score_tables(results, layouts)}


def test_the_confusion_matrix(study):
    shown = readable(study, "confusion-grade").filter(like="Model ")
    np.testing.assert_array_equal(shown, metrics.confusion_matrix(GRADED["truth"], GRADED["grade"]))
    whole = CLINIC.groupby("patient").filter(lambda eyes: eyes["truth"].notna().all())
    worse = whole.groupby("patient")[["truth", "grade"]].max()
    shown = readable(study, "confusion-grade-by-patient").filter(like="Model ")
    np.testing.assert_array_equal(shown, metrics.confusion_matrix(worse["truth"], worse["grade"]))


def test_the_calibration_bins(study):
    shown = readable(study, "calibration-referable-bins")
    observed, expected = calibration.calibration_curve(GRADED["truth"] >= 2, GRADED["chance"])
    np.testing.assert_allclose(shown["Mean probability"], 100 * expected, atol=0.05)
    shares = shown["Positive"].str.split().str[0].astype(float)
    np.testing.assert_allclose(shares, 100 * observed, atol=0.05)


def test_the_worst_disagreements_come_first(study):
    distance = (GRADED["truth"] - GRADED["grade"]).abs().set_axis(GRADED["image"])
    listed = readable(study, "disagreements-grade")["Photograph"]
    assert distance[listed].tolist() == distance.nlargest(10).tolist()


def test_subgroups_stay_text_in_csv_and_markdown(study):
    stem = study / "tables/readable/subgroups-clinic-camera-grading-referable"
    with (study / "tables/subgroups.csv").open() as long, stem.with_suffix(".csv").open() as short:
        in_long = {row["subgroup"] for row in csv.DictReader(long)}
        in_short = {row["Subgroup"] for row in csv.DictReader(short)}
    assert in_long == {"'=1+1", *CAMERAS[1:]}
    assert in_short == {"'=1+1", *CAMERAS[1:-1], "(not given)"}
    tokens = MarkdownIt().enable("table").parse(stem.with_suffix(".md").read_text())
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text"}
    assert set(CAMERAS[:-1]) <= {child.content for child in inline}


def test_every_table_says_how_many_photographs_it_rests_on(study):
    for path in (study / "tables/readable").glob("*.csv"):
        assert re.search(r"Photographs|\d+ photographs", path.read_text()), path.name


def test_an_undefined_score_gets_a_note_and_no_row():
    row = {"trained_on": "x", "split": "test", "dataset": "drive", "label": "red", "images": 3}
    row |= {"metric": "kappa_patch_mean", "name": "empty", "note": "undefined: no positives"}
    assert tables_of([row]) == {}
    (table,) = tables_of([row, row | {"name": "net", "value": 0.5, "note": ""}]).values()
    assert table.cells.to_numpy().tolist() == [["drive (test)", "net", "3", "50.0"]]
    assert table.notes[1] == "No Kappa for empty in drive (test): no positives."


def test_a_runs_experiment_and_seed_are_named_only_where_they_differ():
    row = {"split": "test", "dataset": "hrf", "label": "vessels", "metric": "dice", "images": 3}
    runs = [("mine", "mine", "0"), ("net", "a", "0"), ("net", "b", "0")]
    runs += [("twice", "twice", "0"), ("twice", "twice", "1")]
    rows = [row | {"name": n, "trained_on": e, "seed": s, "value": 1} for n, e, s in runs]
    expected = {"mine", "net (a)", "net (b)", "twice, seed 0", "twice, seed 1"}
    assert set(tables_of(rows)["vessels"].cells["Method"]) == expected


def test_every_plot_has_lines_and_is_saved_as_vectors(study):
    scores = list(study.glob("runs/*/scores/*"))
    plots = list(operating_curves(read_results(OVERVIEW, scores, [], study / "tables")))
    assert [len(plot.figure.axes[0].lines) for plot in plots] == [2]
    for suffix in "pdf", "svg":
        assert b"/Image " not in (study / f"tables/readable/{plots[0].name}.{suffix}").read_bytes()


def test_cross_validation_keeps_a_row_for_a_method_that_could_not_be_scored():
    row = {"dataset": "d", "split": "cv", "label": "vessels", "metric": "dice", "seed": ""}
    row |= {"trained_on": "", "images": 9, "note": "", "ci_low": 0.4, "ci_high": 0.6}
    rows = [row | {"name": name, "value": 0.5, "fold_sd": 0.02} for name in "ab"]
    rows.append(row | {"name": "c", "images": 0, "note": "undefined: no masks"})
    pair = rows[0] | {"minus_name": "b", "minus_trained_on": "", "minus_seed": "", "p_holm": 0.2}
    overview = OVERVIEW.model_copy(update={"folds": {"d": 3}})
    results = Results(overview, pd.DataFrame(rows), pd.DataFrame([pair]), pd.DataFrame(), [], [])
    scores, tests, plot = comparisons(results)
    assert (scores.name, tests.name, plot.name) == (
        "cv-d-vessels",
        "cv-d-vessels-tests",
        scores.name,
    )
    assert scores.cells["Dice"].tolist() == ["50.0 [40.0, 60.0]"] * 2 + [""]
    assert scores.notes[1] == "c: no masks."
    assert tests.cells[["Method", "Minus", "p, Holm"]].to_numpy().tolist() == [["a", "b", "0.200"]]
    assert plot.saved("png").startswith(b"\x89PNG")


def test_a_network_that_is_only_continued_has_its_training_curves(tmp_path):
    run = {"method": "compact", "name": "mine", "trained_on": "mine", "seed": 0, "budget": "b"}
    begin_run(
        tmp_path, RunRecord(**run, synthetic=False, version="", code_version="", parameters={})
    )
    names = ["train_loss", *(f"val_kappa_{n}" for n in range(8))]
    rows = [f"{step},{name},0.{step}" for step in (1, 2) for name in names]
    (tmp_path / "curves.csv").write_text("\n".join(["step,metric,value", *rows]))
    lines = [plot.figure.axes[0].lines for plot in training_curves([tmp_path])]
    assert list(map(len, lines)) == [1, 4, 4]
    assert all(line.get_ydata().tolist() == [0.1, 0.2] for each in lines for line in each)


@pytest.mark.skipif(not shutil.which("pdflatex") and not os.environ.get("CI"), reason="no LaTeX")
@pytest.mark.parametrize("columns", ["onecolumn", "twocolumn"])
def test_every_latex_table_fits_the_page(study, columns, tmp_path):
    labels = {label for layout in LAYOUTS for label, _ in layout.columns.values()}
    common = {"split": "test", "images": 1234, "value": 0.9593, "ci_low": 0.9574, "ci_high": 1}
    rows = [
        common | {"name": name, "trained_on": "x", "dataset": dataset, "label": k, "metric": metric}
        for name in ("playout-likelihood", "playout-no-residual_blocks-mixed_pooling-kappa")
        for dataset in ("drive", "idrid-lesions")
        for k in labels
        for metric in {measure.metric for measure in MEASURES}
    ]
    tables = list(tables_of([row | {"patients": 617} for row in rows]).values())
    assert len(tables) >= len(LAYOUTS)
    long = pd.concat([tables[0].cells] * 30)
    tables.append(replace(tables[0], name="long", cells=long, notes=tables[0].notes * 20))
    sources = [*map(latex, tables), *map(Path.read_text, study.glob("tables/readable/*.tex"))]
    # Shrinking makes anything fit, so each table's own width is logged too.
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass[{columns}]{{article}}\usepackage{{booktabs, graphicx}}"
        r"\let\shrink\resizebox\renewcommand{\resizebox}[3]"
        r"{\sbox0{#3}\typeout{WIDTH \the\wd0}\shrink{#1}{#2}{#3}}\begin{document}"
        + "\n\\clearpage\n".join(sources)
        + r"\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-draftmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert not re.findall(r"Overfull.*|Float too large.*", done.stdout)
    widths = list(map(float, re.findall(r"WIDTH ([\d.]+)pt", done.stdout)))
    assert len(widths) > len(sources)
    assert max(widths) < 345 / 0.8  # of one column, in points


def test_the_page_of_a_clinic(study, browser):
    page = browser.new_page(viewport={"width": 375, "height": 700})
    page.goto((study / "report.html").as_uri())
    assert page.locator("h2").all_inner_texts() == ["Summary", "Retinopathy", "Subgroups"]
    opening = page.inner_text("header")
    assert all(fact in opening for fact in ("1 method", "clinic: 120 photographs", __version__))
    assert "ship with fundusflow" in page.inner_text("dl")
    assert "undefined" not in page.inner_text("body")
    assert set(CAMERAS[:-1]) <= set(page.locator("td:first-child").all_inner_texts())
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") == 375

    page.set_viewport_size({"width": 688, "height": 1000})  # A4, less the margins
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") == 688
    page.close()


def test_a_table_may_lack_one_of_its_text_columns():
    # A scale without a cut, such as oedema's, has no probability beside its disagreements.
    cells = pd.DataFrame({"Photograph": ["a"], "Graders": ["0 none"], "Model": ["2 near"]})
    table = Table("disagreements", "oedema", "Oedema", ["The worst."], cells, text_columns=4)
    assert r"\begin{tabular}{@{}lll@{}}" in latex(table)
