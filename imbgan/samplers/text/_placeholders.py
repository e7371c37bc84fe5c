"""Parts of a text that a program reads, and so must stay as they are."""

from collections.abc import Callable
from typing import Any

import regex

PLACEHOLDERS = regex.compile(
    r"""
      \[ [\p{Lu}][\p{Lu}\d_ -]* \] | \[ [\p{L}_][\w.-]* \]   # [SEP], [FIRST NAME], [url]
    | \$?\{\{ [^{}\n]{0,80} \}\} | \$?\{ [^{}\n]{0,80} \}     # {name}, {{ name }}, ${name}
    | <\| [^|\n]{1,80} \|> | </? [\p{L}_][\w:.-]* [ ]?/?>      # <|endoftext|>, <mask>, </s>
    | (?<!\d) % (?: \(\w+\) | \d+\$ )? [\d.]* [sdif] \b        # %s, %(name)s, %1$s
    | \b__ \w+? __\w*                                          # __NAME__, __label__spam
    """,
    regex.VERBOSE,
)


def is_pattern(value: Any) -> bool:
    try:
        return isinstance(_compile(value).pattern, str)
    except (regex.error, TypeError):
        return False


def _compile(pattern: Any) -> Any:
    return pattern if hasattr(pattern, "finditer") else regex.compile(pattern)


class Placeholders:
    def __init__(self, more: Any = None) -> None:
        self.patterns = [PLACEHOLDERS] if more is None else [PLACEHOLDERS, _compile(more)]

    def split(self, text: str) -> list[str]:
        """Return free text and placeholders in turn, starting and ending with free text."""
        spans = sorted(m.span() for p in self.patterns for m in p.finditer(text) if m.group())
        cuts = [0]
        for start, end in spans:
            if start < cuts[-1]:
                cuts[-1] = max(cuts[-1], end)
            else:
                cuts += [start, end]
        return [text[start:end] for start, end in zip(cuts, [*cuts[1:], None], strict=True)]

    def edit_around(self, text: str, edit: Callable[[str], str]) -> str:
        parts = self.split(text)
        parts[::2] = map(edit, parts[::2])
        return "".join(parts)
