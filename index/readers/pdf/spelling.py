"""Spell what a PDF shows only by where it puts letters: accents, powers, and writing from right to left."""

import re
import unicodedata

import numpy as np
from numpy.typing import NDArray

Texts = NDArray[np.object_]
Numbers = NDArray[np.float64]

_RIGHT_TO_LEFT_LETTERS = r"\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"  # no digits
RIGHT_TO_LEFT = re.compile(f"[{_RIGHT_TO_LEFT_LETTERS}]")
LEFT_TO_RIGHT = re.compile(rf"[^\W\d_{_RIGHT_TO_LEFT_LETTERS}]")

_VOWEL_POINTS = "".join(filter(unicodedata.combining, map(chr, range(0x590, 0x700))))
# The combining form of each accent that can be drawn on its own.
_ACCENTS = {accent: unicodedata.normalize("NFKD", accent)[-1] for accent in "´˜¨¸˚˘˙˝¯˛" + _VOWEL_POINTS}
_ACCENTS |= {"`": "\u0300", "ˆ": "\u0302", "^": "\u0302", "~": "\u0303", "ˇ": "\u030c"}
_POWER = re.compile(r"[-+−–]?\d")
# What keeps its order in a word that is read backwards: a figure or a Latin word, or a pointed letter.
_PIECE = re.compile(
    rf"[-+−]?[$€£₪]?[^\W{_RIGHT_TO_LEFT_LETTERS}](?:[^{_RIGHT_TO_LEFT_LETTERS}]*[^\W{_RIGHT_TO_LEFT_LETTERS}])?%?"
    rf"|.[{_VOWEL_POINTS}]*"
)
_OPENING, _CLOSING = str.maketrans(")]}", "([{"), str.maketrans("([{", ")]}")


def put_accents(texts: Texts, boxes: Numbers, follows_space: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Add to its letter each accent that is drawn over or under one, and say which letters remain."""
    is_accent = np.fromiter(map(_ACCENTS.__contains__, texts), bool)
    remains = np.ones(len(texts), bool)
    left, top, right, bottom = boxes.T
    sizes = bottom - top
    for at in np.flatnonzero(is_accent):
        centre = (left[at] + right[at]) / 2
        is_under = (left <= centre) & (centre <= right) & (abs(bottom - bottom[at]) < sizes / 2) & ~is_accent
        if (host := next((each for each in np.flatnonzero(is_under) if texts[each][:1].isalpha()), -1)) < 0:
            continue
        texts[host] = texts[host].replace("ı", "i") + _ACCENTS[texts[at]]
        remains[at] = False
        if host == at + 1:
            follows_space[host] = follows_space[at]
        elif host == at - 1 and at + 1 < len(texts):  # PDFium sees a space after a narrow accent.
            follows_space[at + 1] &= left[at + 1] - right[host] > sizes[host] / 10
    return remains


def mark_scripts(texts: Texts, boxes: Numbers) -> None:
    """Write ^ before a raised number and _ between a figure and a lowered one, so that they stay apart."""
    left, top, right, bottom = boxes.T
    sizes = bottom - top
    gaps, larger = np.maximum(left[1:] - right[:-1], left[:-1] - right[1:]), np.maximum(sizes[1:], sizes[:-1])
    is_shifted = abs(np.diff(bottom)) > 0.08 * larger
    # A run is letters that stand side by side on one baseline.
    starts = np.flatnonzero(np.r_[True, is_shifted | (gaps > larger / 2), True]).tolist()
    settled = 0
    for start, end, further in zip(starts[1:], starts[2:], [*starts[3:], len(texts)], strict=False):
        size, rise = sizes[start - 1], bottom[start - 1] - bottom[start]
        is_small, is_touching = sizes[start] < 0.9 * size, gaps[start - 1] < 0.1 * size
        is_near = gaps[start - 1] < size / 2 and -size / 2 < rise < 0.8 * size and sizes[start] < 1.05 * size
        if start == settled or not is_near or not (is_small or (is_touching and rise > size / 4)):
            continue
        text, following = "".join(texts[start:end]), "".join(texts[end:further])
        if not (is_shifted[start - 1] and _POWER.match(text)):
            continue
        is_stacked = (
            text.isdigit()
            and following.isdigit()
            and abs(left[start] + right[end - 1] - left[end] - right[further - 1]) < size / 10
            and 0 < bottom[end] - bottom[start - 1] < size / 2
        )
        if rise < 0:
            texts[start] = "_" * texts[start - 1].isdigit() + texts[start]
        elif is_stacked or following.startswith(("/", "⁄")):  # a fraction, which may follow a whole number
            texts[start] = f" {texts[start]}"
            texts[end - 1] += "/" * bool(is_stacked)
            boxes[start : further if is_stacked else end, 1::2] = top[start - 1], bottom[start - 1]
            settled = end
        else:
            texts[start] = f"^{texts[start]}"
            texts[end - 1] += " " * following[:1].isdigit()


def shown_order(texts: Texts, boxes: Numbers, is_mirrored: bool) -> NDArray[np.intp]:
    """The order of the letters from left to right in each line, which PDFium turns round only in parts."""
    left, top, right, bottom = boxes.T
    sizes = bottom - top
    lines = np.cumsum(np.r_[0, abs(np.diff(bottom)) > 0.55 * np.maximum(sizes[1:], sizes[:-1])])
    # The letters of a ligature share one box, and may come in either order. Lam is read before alef.
    return np.lexsort((texts == "ل", (left + right) * (-1 if is_mirrored else 1), lines))


def read_backwards(shown: str) -> str:
    """A word of right-to-left text in the order in which it is read, given the order in which it is seen."""
    text = "".join(reversed(_PIECE.findall(shown)))
    # Files differ on whether a mirrored bracket stands for itself or its twin, so its place decides.
    if not (inner := re.search(r"\w(?:.*\w)?", text)):
        return text
    return text[: inner.start()].translate(_OPENING) + inner[0] + text[inner.end() :].translate(_CLOSING)
