"""An over-sampler that adds edited copies of texts."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin

from ... import _constraints as allowed
from ..._constraints import Constraint, check_parameters, param
from ..._seeding import resolve_seed
from ...data import Texts, cycle, read_strategy, record_features, record_sources
from ._edits import choose, edit_characters, edit_words, replace_synonyms, split_words
from ._placeholders import Placeholders, is_pattern

MAX_ADDED = 10**7
MAX_LENDERS = 2000  # texts whose words may be inserted

Hook = Callable[[str], Iterable[str] | None]


@dataclass(kw_only=True, eq=False, repr=False)
class TextAugmentSampler(OneToOneFeatureMixin, BaseEstimator):
    r"""Over-sample raw strings with edited copies. Put it before a vectorizer.

    Each added text is a real one of its class, changed in the order of the parameters below.
    Words are what spaces separate. A character is a grapheme cluster, so accents, conjuncts and
    emoji stay whole. Placeholders such as ``[SEP]``, ``{name}``, ``<mask>`` and ``%s`` are never
    changed, dropped, moved or inserted.

    Parameters
    ----------
    sampling_strategy : float, str, dict or callable, default="auto"
        How many texts each class should end with, as for imbalanced-learn's SMOTE.
    paraphrase : callable, default=None
        ``paraphrase(text)`` returns a new text, several to choose from, or ``None`` to keep it.
        It is called once for each added text.
    synonyms : callable, default=None
        The same for one word, without its punctuation. A dict's ``get`` will do.
    synonym_rate : float, default=0.3
        The chance that a word is given to ``synonyms``.
    word_rate : float, default=0.5
        The chance that a word is deleted, swapped with the next, or followed by a word from
        a text of any class. Such words stop a classifier from leaning on ordinary ones.
    character_rate : float, default=0.05
        The chance that a character is deleted, doubled or swapped with the next.
    placeholders : str or compiled pattern, default=None
        A regular expression for more placeholders, such as ``r"@\w+|https?://\S+"``.
    random_state : int, numpy generator or None, default=None
        Seed.

    Attributes
    ----------
    sampling_strategy_ : dict
        The number of texts to add to each class.
    sample_indices_ : ndarray of int
        For each text from ``fit_resample``, the one in ``X`` that it is or edits.
    synthetic_mask_ : ndarray of bool
        True at the texts that ``fit_resample`` added.

    Examples
    --------
    >>> from imbgan import TextAugmentSampler
    >>> texts = ["see you at six", "running late", "lunch?", "win a prize"]
    >>> sampler = TextAugmentSampler(
    ...     synonyms={"prize": "car"}.get, synonym_rate=1, word_rate=0, character_rate=0
    ... )
    >>> sampler.fit_resample(texts, ["ham", "ham", "ham", "spam"])[0][4:]
    ['win a car', 'win a car']
    """

    sampling_strategy: Any = param("auto", allowed.SAMPLING_STRATEGY)
    paraphrase: Hook | None = param(None, allowed.NONE | allowed.CALLABLE)
    synonyms: Hook | None = param(None, allowed.NONE | allowed.CALLABLE)
    synonym_rate: float = param(0.3, allowed.SHARE)
    word_rate: float = param(0.5, allowed.SHARE)
    character_rate: float = param(0.05, allowed.SHARE)
    placeholders: Any = param(None, allowed.NONE | Constraint("a regular expression", is_pattern))
    random_state: Any = param(None, allowed.RANDOM_STATE)

    def fit(self, X: Any, y: Any) -> Self:
        self.fit_resample(X, y)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Return the input texts, unchanged, and then the added ones, in the input's types.

        ``X`` is a list, array or series of strings, or a table with one column of them.
        """
        check_parameters(self)
        inputs = (texts := Texts(X)).labelled(y)
        sizes, counts = read_strategy(self.sampling_strategy, inputs)
        if (n_added := sum(sizes.values())) > MAX_ADDED:
            raise ValueError(
                f"sampling_strategy adds {n_added:,} texts; the limit is {MAX_ADDED:,}."
            )
        rng = np.random.default_rng(resolve_seed(self.random_state))
        lenders = rng.permutation(len(texts.strings))[:MAX_LENDERS]
        kept = Placeholders(self.placeholders)
        free = (part for i in lenders for part in kept.split(texts.strings[i])[::2])
        donors = [word for part in free for word in split_words(part)[1::2]]
        members = (np.flatnonzero(inputs.class_indices == k) for k in range(len(counts)))
        sources = np.concatenate(
            [cycle(own, n, rng) for own, n in zip(members, counts, strict=True)]
        )
        edit = functools.partial(self._edit, donors=donors, rng=rng)
        added = [kept.edit_around(self._rewrite(texts.strings[i], rng), edit) for i in sources]
        record_features(self, texts.rows)
        self.sampling_strategy_ = sizes
        record_sources(self, inputs.labelled, sources)
        return texts.extended(added), inputs.extended([], inputs.class_indices[sources])[1]

    def _rewrite(self, text: str, rng: np.random.Generator) -> str:
        return text if self.paraphrase is None else choose(self.paraphrase(text), text, rng)

    def _edit(self, text: str, donors: list[str], rng: np.random.Generator) -> str:
        if self.synonyms is not None:
            text = replace_synonyms(text, self.synonym_rate, self.synonyms, rng)
        return edit_characters(
            edit_words(text, self.word_rate, donors, rng), self.character_rate, rng
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = tags.target_tags.required = True
        tags.input_tags.two_d_array = False
        return tags
