import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

from imbgan import ResampledClassifier

from support import bars

ROOT = Path(__file__).parents[2]


@pytest.fixture
def run(monkeypatch, capsys):
    def run(script, *arguments, **constants):
        path = ROOT / "examples" / f"{script}.py"
        monkeypatch.syspath_prepend(path.parent)
        monkeypatch.setattr(sys, "argv", [script, *arguments])
        main = runpy.run_path(str(path))["main"]
        main.__globals__.update(constants)
        main()
        return capsys.readouterr().out

    return run


def save_set(name, X, y):
    Path("images").mkdir(exist_ok=True)
    np.savez(f"images/{name}.npz", X_train=X, y_train=y, X_test=X, y_test=y)


def test_quickstart(run):
    assert "GAN and tuned threshold" in run("quickstart")
    assert Path("quickstart.png").exists()


def test_grid_search(run):
    assert run("grid_search").count("G-mean 0.") == 4


def test_fully_synthetic(run):
    assert "HexaGAN" in run("fully_synthetic", N_REPEATS=1, N_FOLDS=2)


@pytest.mark.usefixtures("photos")
def test_folder_to_model(run):
    assert "adjusted loss" in run("folder_to_model", "photos", "--size", "8", "--group", "(.*)_")
    assert set(ResampledClassifier.load("model.pt").predict("photos")) <= {"class0", "class1"}


@pytest.mark.usefixtures("adult")
def test_mixed_table(run):
    assert "MFC-GAN, tuned" in run("mixed_table", "adult.csv", "income")


@pytest.mark.parametrize(
    ("title", "separator", "label", "cause"),
    [
        ("", ";", "income", "split by ';'"),
        ("", "\t", "income", r"split by '\\t'"),
        ("Census of 1994\n", ",", "income", "line 2"),
        ("Census, 1994\n\n", ",", "income", "line 3"),
        ("", ",", "pay", "The columns are"),
    ],
)
def test_a_missing_label_column_names_its_cause(run, adult, title, separator, label, cause):
    Path("odd.csv").write_text(title + adult.to_csv(sep=separator, index=False), encoding="utf-8")
    with pytest.raises(SystemExit, match=cause):
        run("mixed_table", "odd.csv", label)


@pytest.mark.parametrize("is_multilabel", [False, True])
def test_thesis(run, is_multilabel):
    X, y = bars((48, 12))
    save_set("bars", X, np.c_[y, np.arange(len(y)) % 2] if is_multilabel else y)
    assert "FSC-GAN" in run("thesis", ".", "bars")
    assert Path("thesis_bars.png").exists()


def test_scenes(run):
    save_set("scenes", *bars((24, 24)))
    assert run("scenes", ".", N_RUNS=1).count("accuracy") == 5


def test_unseen_symbols(run):
    save_set("omniglot", *bars((20, 20)))
    assert run("unseen_symbols", ".", N_SYMBOLS=2, N_RUNS=1).count("accuracy") == 4


def test_pictures(run):
    run("pictures", "drawn", N_CROPS=40, N_ROWS=300, N_FOLDS=2, N_EPOCHS=1)
    drawn, shown = (
        {path.name for path in folder.iterdir()}
        for folder in (Path("drawn"), ROOT / "docs/pictures")
    )
    assert drawn == {name for name in shown if not name.startswith("thesis_")}


def test_the_benchmark_of_the_default_network(run):
    save_set("bars", *bars((24, 8)))
    assert run("benchmarks/network", ".", "--sets", "bars").count("bars, ") == 8


def test_the_benchmark_of_sampled_rows(run, adult):
    Path("tables").mkdir()
    adult.to_csv("tables/adult.csv", index=False)
    assert "under 30" in run("benchmarks/sampled", ".", "--sets", "adult", "--samplers", "MFC-GAN")


def test_the_gpu_benchmark_runs_on_a_cpu(run, adult):
    save_set("bars", *bars((48, 16)))
    Path("tables").mkdir()
    adult.to_csv("tables/adult.csv", index=False)
    printed = run(
        "benchmarks/gpu", ".", "--set", "bars", "--device", "cpu", "--width", "8", "--steps", "2"
    )
    assert printed.count("| Full-size MFC-GAN") == 2


@pytest.mark.parametrize("write", ["{:,.2f}".format, "${:.2f}".format, "{:.1f} kg".format])
def test_amounts_that_cannot_be_read_are_named(run, adult, write):
    adult.assign(pay=[write(1000 + 7.5 * i) for i in range(200)]).to_csv("odd.csv", index=False)
    with pytest.raises(SystemExit, match=r"Column 'pay' of odd\.csv holds amounts"):
        run("mixed_table", "odd.csv", "income")


def test_blanks_and_empty_columns_are_read_and_another_encoding_is_named(adult, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    from read_table import read_table

    Path("odd.csv").write_text(
        adult.mask(adult == 30).to_csv(index=False, na_rep=" ", lineterminator=",\n")
    )
    assert read_table("odd.csv", "income")[0].dtypes.map(lambda d: d.kind).tolist() == ["f", "O"]
    adult.assign(town="Besançon").to_csv("odd.csv", encoding="cp1252")
    with pytest.raises(SystemExit, match=r"odd\.csv is not UTF-8"):
        read_table("odd.csv", "income")
