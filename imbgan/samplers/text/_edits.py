"""Random edits of a text that never split a character as readers see it."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import regex

# A grapheme cluster: a letter with its marks, a conjunct, a flag or a joined emoji.
CHARACTER = regex.compile(r"\X")
TERM = regex.compile(r"(?:(?=\w)\X)+(?:['’](?:(?=\w)\X)+)*")  # noqa: RUF001
WORD_EDITS = ("delete", "swap", "insert")
CHARACTER_EDITS = ("delete", "double", "swap")


def split_words(text: str) -> list[str]:
    """Return the spaces and words in turn, starting and ending with a space that may be empty."""
    parts = [""]
    for character in CHARACTER.findall(text):
        if character[0].isspace() != bool(len(parts) % 2):
            parts.append("")
        parts[-1] += character
    return parts if len(parts) % 2 else [*parts, ""]


def edit_words(text: str, rate: float, donors: Sequence[str], rng: np.random.Generator) -> str:
    """Delete words, swap them with the next, or add one of ``donors`` after them."""
    parts = split_words(text)
    words, spaces = parts[1::2], parts[2::2]
    n_left = len(words)
    for i in np.flatnonzero(rng.random(len(words)) < rate):
        match WORD_EDITS[rng.integers(len(WORD_EDITS))]:
            case "delete" if n_left > 1:
                words[i], n_left = "", n_left - 1
            case "swap" if i + 1 < len(words):
                words[i], words[i + 1] = words[i + 1], words[i]
            case "insert" if donors:
                words[i] += " " + donors[int(rng.integers(len(donors)))]
    kept = [i for i, word in enumerate(words) if word]
    body = "".join(words[i] + (spaces[-1] if i == kept[-1] else spaces[i]) for i in kept)
    return parts[0] + body


def edit_characters(text: str, rate: float, rng: np.random.Generator) -> str:
    """Delete characters, double them, or swap them with the next. Spaces stay where they are."""
    characters = CHARACTER.findall(text)
    is_solid = [not character[0].isspace() for character in characters] + [False]
    for i in np.flatnonzero((rng.random(len(characters)) < rate) & np.array(is_solid[:-1], bool)):
        match CHARACTER_EDITS[rng.integers(len(CHARACTER_EDITS))]:
            case "delete" if is_solid[i + 1]:
                characters[i] = ""
            case "double":
                characters[i] *= 2
            case "swap" if is_solid[i + 1]:
                characters[i], characters[i + 1] = characters[i + 1], characters[i]
    return "".join(characters)


def replace_synonyms(
    text: str,
    rate: float,
    synonyms: Callable[[str], Iterable[str] | None],
    rng: np.random.Generator,
) -> str:
    def replace(term: regex.Match[str]) -> str:
        return choose(synonyms(term[0]), term[0], rng) if rng.random() < rate else term[0]

    return TERM.sub(replace, text)


def choose(options: Any, original: str, rng: np.random.Generator) -> str:
    """Pick from what a user's function returned: one string, several, or none."""
    is_several = isinstance(options, Iterable) and not isinstance(options, str | bytes)
    listed = list(options) if is_several else [] if options is None else [options]
    if not all(isinstance(option, str) for option in listed):
        raise TypeError(
            "synonyms and paraphrase must return a string, several strings or None. "
            f"Got {options!r} for {original!r}."
        )
    # Sorting makes a set's order the same in every process.
    return str(sorted(listed)[rng.integers(len(listed))]) if listed else original
