"""The contract for y."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from imbgan import SmallClassWarning

from support import NeverTrains, images, pl, steps_to_learn, table

NAMES = np.array(["fine", "fraud"])
FORMS = {
    "text": lambda y: NAMES[y],
    "object": lambda y: NAMES[y].astype(object),
    "list": lambda y: NAMES[y].tolist(),
    "bool": lambda y: y == 1,
    "signs": lambda y: (2 * y - 1).astype("int8"),
    "two and three": lambda y: y + 2,
    "float": lambda y: y.astype("float32"),
    "column": lambda y: y[:, None],
    "named series": lambda y: pd.Series(NAMES[y], name="outcome"),
    "category": lambda y: pd.Series(pd.Categorical(NAMES[y], ["fraud", "unused", "fine"])),
    "bare categorical": lambda y: pd.Categorical(NAMES[y]),
    "nullable": lambda y: pd.Series(y, dtype="Int16"),
    "one-column frame": lambda y: pd.DataFrame({"outcome": y}),
    "polars": lambda y: pl.Series("outcome", NAMES[y], dtype=pl.Categorical),
    "one-hot": lambda y: np.eye(2, dtype="float32")[y],
    "unused column": lambda y: np.eye(3, dtype=int)[2 * y],
    "dummies": lambda y: pd.get_dummies(NAMES[y]),
    "nullable dummies": lambda y: pd.get_dummies(NAMES[y], dtype="Int8"),
    "polars dummies": lambda y: pl.Series("y", y).to_dummies(),
    "sparse one-hot": lambda y: sparse.csr_array(np.eye(2)[y]),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_form_is_kept_and_changes_nothing(make, form):
    X, y = table()
    X_plain, y_plain = make().fit_resample(X, y)
    X_res, y_res = make().fit_resample(X, form(y))
    expected = form(y_plain)
    assert np.array_equal(X_res, X_plain)
    assert type(y_res) is type(expected)
    for attribute in ("dtype", "name", "columns", "shape"):
        assert str(getattr(y_res, attribute, "")) == str(getattr(expected, attribute, ""))
    dense = [rows.toarray() if sparse.issparse(rows) else rows for rows in (y_res, expected)]
    assert np.array_equal(*dense)


@pytest.mark.parametrize("data", [table, images])
@pytest.mark.parametrize("count", [1, 5])
def test_a_tiny_class_works_with_one_warning(make_each, data, count):
    X, y = data(counts=(30, 10, count))
    with pytest.warns(SmallClassWarning, match=f"class 'c' has only {count} row") as caught:
        _, y_res = make_each(n_steps=steps_to_learn(make_each)).fit_resample(
            X, np.array(list("abc"))[y]
        )
    assert len(caught) == 1
    assert caught[0].filename == __file__
    assert np.unique(y_res, return_counts=True)[1].tolist() == [30, 30, 30]


@pytest.mark.parametrize(
    ("marker", "mark"),
    [
        (-1, lambda y, hidden: np.where(hidden, -1, y)),
        (np.nan, lambda y, hidden: np.where(hidden, np.nan, y)),
        (np.nan, lambda y, hidden: pd.Series(y, dtype="Int8").mask(hidden)),
        (np.nan, lambda y, hidden: np.where(hidden, None, NAMES[y])),
        (np.nan, lambda y, hidden: np.eye(2)[y] * ~hidden[:, None]),
        ("?", lambda y, hidden: np.where(hidden, "?", NAMES[y])),
        ("?", lambda y, hidden: np.where(hidden, "?", y.astype(object))),
        (-1, lambda y, hidden: np.where(hidden, "-1", NAMES[y])),
    ],
)
def test_unlabelled_rows_are_left_out(make, marker, mark):
    X, y = table((60, 20))
    hidden = np.arange(len(y)) % 4 == 0
    sampler = make(unlabeled=marker)
    X_res, y_res = sampler.fit_resample(X, mark(y, hidden))
    assert np.array_equal(X_res[~sampler.synthetic_mask_], X[~hidden])
    assert len(sampler.classes_) == 2
    assert len(X_res) == len(y_res) == 2 * (y[~hidden] == 0).sum()


def test_minus_one_is_a_class_by_default(make):
    X, y = table((40, 12, 12))
    assert make().fit(X, y - 1).classes_.tolist() == [-1, 0, 1]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda y: y + np.linspace(0, 0.5, len(y)), "Unknown label type: continuous"),
        (lambda y: np.c_[y, y, 1 - y], "Multilabel"),
        (lambda y: np.c_[y, 2 * y], "multioutput"),
        (lambda y: y * 0, "more than 1 class"),
        (lambda y: np.r_[y[1:], np.nan], "unlabeled"),
        (lambda y: [*NAMES[y[1:]], None], "unlabeled"),
        (lambda y: pl.Series([*y[1:].tolist(), None]), "unlabeled"),
        (lambda y: [*y[1:].tolist(), "?"], "mixes text and numbers"),
        (lambda y: y[1:], "lengths are 52 and 51"),
        (lambda y: None, "y is None"),
    ],
)
def test_bad_labels_are_refused(make, spoil, message):
    X, y = table()
    with pytest.raises(ValueError, match=message):
        make(callbacks=[NeverTrains()]).fit_resample(X, spoil(y))


@pytest.mark.filterwarnings("ignore::imbgan.GeneratorWarning")
@pytest.mark.parametrize("data", [table, images])
def test_every_method_trains_beside_unlabelled_rows(make_each, data):
    X, y = data(counts=(30, 10, 9))
    assert np.bincount(make_each(unlabeled=2).fit_resample(X, y)[1]).tolist() == [30, 30]
