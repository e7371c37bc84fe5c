"""The one progress bar."""

import sys

from tqdm.auto import tqdm

SLOW_SECONDS = 3.0


def is_watched() -> bool:
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


def progress_bar(title: str, total: int, unit: str, verbose: bool | str, done: int = 0) -> tqdm:
    """With ``verbose="auto"``, it shows only once the work is slow, in a terminal or notebook."""
    is_auto = verbose == "auto"
    return tqdm(
        desc=title,
        initial=done,
        total=total,
        unit=unit,
        delay=SLOW_SECONDS if is_auto else 0,
        leave=not is_auto,
        disable=not (is_watched() if is_auto else verbose),
    )
