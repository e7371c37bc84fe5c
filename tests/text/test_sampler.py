import pickle
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import make_pipeline
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

from imbgan import TextAugmentSampler

from support import pl

TEXTS = [f"see you at {hour} then" for hour in range(40)] + [
    f"Win {n} big prizes now!" for n in range(6)
]
LABELS = ["ham"] * 40 + ["spam"] * 6
UNEDITED = {"word_rate": 0, "character_rate": 0}


def variants(text, n=200, **params):
    sampler = TextAugmentSampler(sampling_strategy={1: n + 1}, random_state=0, **params)
    return sampler.fit_resample([text, text], [0, 1])[0][2:]


@pytest.mark.parametrize(
    "wrap",
    [
        list,
        np.array,
        lambda texts: np.array(texts, dtype=object)[:, None],
        lambda texts: np.array(texts, dtype=np.dtypes.StringDType()),
        lambda texts: pd.Series(texts, index=range(7, 53), name="body"),
        lambda texts: pd.Series(texts, dtype="string[pyarrow]"),
        lambda texts: pd.Series(texts, dtype="category"),
        lambda texts: pd.DataFrame({"body": texts}, index=range(7, 53)),
        lambda texts: pl.Series("body", texts, dtype=pl.Enum(texts)),
        lambda texts: pl.DataFrame({"body": texts}),
        lambda texts: [[text] for text in texts],
    ],
)
def test_every_container_gives_the_same_texts(wrap):
    given, sampler = wrap(TEXTS), TextAugmentSampler(random_state=0)
    X_res, y_res = sampler.fit_resample(given, pd.Series(LABELS, name="kind"))
    assert type(X_res) is type(given)
    assert getattr(X_res, "name", None) == getattr(given, "name", None)
    assert np.ravel(X_res).tolist() == sampler.fit_resample(TEXTS, LABELS)[0]
    assert np.ravel(X_res).tolist()[:46] == TEXTS
    assert (y_res.name, y_res.tolist()) == ("kind", LABELS + ["spam"] * 34)
    assert sampler.synthetic_mask_.tolist() == [False] * 46 + [True] * 34


def test_each_class_gets_what_was_asked_from_its_own_texts():
    sampler = TextAugmentSampler(sampling_strategy={"ham": 45, "spam": 18}, **UNEDITED)
    X_res, y_res = sampler.fit_resample(TEXTS, LABELS)
    assert Counter(y_res) == {"ham": 45, "spam": 18}
    assert set(zip(X_res, y_res, strict=True)) == set(zip(TEXTS, LABELS, strict=True))
    assert [X_res.count(text) for text in TEXTS[40:]] == [3] * 6
    assert TextAugmentSampler().fit_resample(["a", "b"], [0, 1]) == (["a", "b"], [0, 1])


@pytest.mark.parametrize(
    "characters",
    [
        ["e\u0301", "a\u0308\u0304", "n\u0303"],
        ["कि", "क्षि", "नी"],
        ["น้ำ", "ดี", "ก็"],
        ["\u1112\u1161\u11ab", "\u1100\u1173\u11af", "漢"],
        ["مَ", "رْ", "حَ"],
        ["👨‍👩‍👧", "🇯🇵", "🇫🇷", "👍🏽", "1️⃣"],
    ],
)
def test_characters_stay_whole(characters):
    new = variants("".join(characters) + " " + "".join(characters[::-1]), character_rate=0.5)
    assert len(set(new)) > 100
    for text in new:
        rest = text.replace(" ", "")
        while rest:
            found = [character for character in characters if rest.startswith(character)]
            assert found, text
            rest = rest.removeprefix(found[0])


def test_word_edits_keep_words_and_outer_spaces():
    new = variants("\tone two\r\nthree ", character_rate=0)
    assert {word for text in new for word in text.split()} == {"one", "two", "three"}
    assert {"\tone three ", "\ttwo one\r\nthree ", "\tone two two\r\nthree "} <= set(new)
    assert all(text.startswith("\t") and text.endswith(" ") for text in new)


@pytest.mark.parametrize("text", ["a", "没有空格的句子", "ok then"])
def test_a_text_is_never_emptied(text):
    assert all(variant.strip() for variant in variants(text, word_rate=1, character_rate=1))


@pytest.mark.parametrize("text", ["", "  "])
def test_a_blank_text_stays_blank(text):
    assert set(variants(text)) == {text}


def test_hooks():
    synonyms = {"big": {"huge", "vast"}, "don't": "never", "नमस्ते": ["hello"], "now": []}.get
    new = variants("नमस्ते, don't (big) now!", synonyms=synonyms, synonym_rate=1, **UNEDITED)
    assert set(new) == {"hello, never (huge) now!", "hello, never (vast) now!"}
    assert set(variants("win", paraphrase=str.upper, **UNEDITED)) == {"WIN"}
    with pytest.raises(TypeError, match="must return a string"):
        variants("win", paraphrase=len)


def test_it_is_seeded_and_searches_before_a_vectorizer():
    sampler = TextAugmentSampler(paraphrase=str.lower, random_state=0)
    results = [
        copy.fit_resample(TEXTS, LABELS)
        for copy in (sampler, clone(sampler), pickle.loads(pickle.dumps(sampler)))
    ]
    assert (
        results[0] == results[1] == results[2] != TextAugmentSampler().fit_resample(TEXTS, LABELS)
    )
    pipeline = make_pipeline(sampler, TfidfVectorizer(), LogisticRegression())
    grid = {"textaugmentsampler__word_rate": [0, 0.5]}
    search = GridSearchCV(pipeline, grid, cv=2, scoring="balanced_accuracy", error_score="raise")
    assert search.fit(TEXTS, LABELS).cv_results_["mean_test_score"].tolist() == [1, 1]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (["a", None, "c"], "text 1 is missing"),
        (pd.Series(["a", "b", np.nan]), "text 2 is missing"),
        (["a", b"b", "c"], "is a bytes"),
        (np.zeros(3), "is a float"),
        ([["a", "b"]] * 3, "one column"),
        (["a", "b"], "lengths are 2 and 3"),
    ],
)
def test_bad_texts_are_refused(X, message):
    with pytest.raises(ValueError, match=message):
        TextAugmentSampler().fit_resample(X, [0, 0, 1])


def test_every_parameter_is_checked():
    for name in TextAugmentSampler().get_params():
        with pytest.raises(ValueError, match=f"The '{name}' parameter"):
            TextAugmentSampler(**{name: object()}).fit(TEXTS, LABELS)


def test_a_huge_request_is_refused():
    with pytest.raises(ValueError, match="limit"):
        variants("win", n=10**12)


@pytest.mark.parametrize(
    "mark", ["[SEP]", "{name}", "{{ first name }}", "<mask>", "</s>", "%(n)d", "${x}", "@maria"]
)
def test_placeholders_stay_whole_and_in_place(mark):
    settings = {"word_rate": 0.9, "character_rate": 0.5, "synonyms": lambda word: word.lower()}
    new = variants(f"aaa aa{mark}, bbb bb", placeholders=r"@\w{5}", **settings)
    assert all(text.count(mark) == 1 for text in new)
    assert {letter for text in new for letter in text.replace(mark, "")} == set("ab, ")
    assert len(set(new)) > 100


def test_a_table_of_texts_has_feature_names():
    sampler = TextAugmentSampler().fit(pd.DataFrame({"body": TEXTS}), LABELS)
    assert sampler.get_feature_names_out().tolist() == ["body"]
