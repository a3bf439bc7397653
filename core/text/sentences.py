"""Find the sentences of Portuguese and English text, as exact spans."""

import re
from collections.abc import Iterator


def _words(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Abbreviations that always lead into the next word.
_TITLES = _words(
    "sr sra srs sras srta dr dra drs dras prof profa eng exmo exma ilmo ilma sto sta av "
    "mr mrs messrs rev e.g i.e p.ex ex vs cf viz"
)
# Abbreviations that lead into a figure, as in "Art. 5º". Some are also words, as "no" and "mar" are.
_BEFORE_FIGURES = _words(
    "art arts cap cl par sec fig figs tab eq ref vol ed p pp pag pág págs fl fls n nº n.º no nos num núm "
    "tel min mín max máx aprox approx ca jan fev feb mar abr apr mai jun jul ago aug set sep sept out oct "
    "nov dez dec apt apto ste"
)
# Abbreviations that may also close a sentence. Initials and "U.S." are treated alike.
_CLOSING = _words("ltda cia inc ltd co corp bros jr st al dept depto ph.d")
# Words that, capitalised, seldom do anything but open a sentence.
_OPENERS = _words(
    "A An The This That These Those It Its We You They He She Our Their There In On At For If When But "
    "However Each All Any No O Os As Um Uma Este Esta Esse Essa Isso Ele Ela Eles Elas Em Na Nos Nas Para "
    "Por Se Quando Mas Cada Todos Todas Não Há É Seu Sua"
)
# A line that ends in one of these was wrapped in mid-sentence.
_CONNECTIVES = _words(
    "a o as os um uma de da do das dos em na no nas nos ao aos à às por pela pelo para com e ou que é "
    "an the of in on at to by for from with and or that is are"
)

_LINE = re.compile(r"\S(?:[^\n]*\S)?")
_WHOLE_LINE = re.compile(r"#{1,6}\s|\||```|~~~|[-=*_]{3,}+$")  # a heading, table row, fence or rule
_ITEM = re.compile(r"(?:[-*+•–—]|\d{1,3}[.)]|\(?[a-z]\)|\(\w{1,4}\)|[IVX]{1,5} ?[-–—)])\s|§")
_FIELD = re.compile(r"[*_]{0,2}\w[\w/.-]{0,30}(?: [\w/.-]{1,30}){0,3}[*_]{0,2}:[*_]{0,2}\s")
_LABEL = re.compile(r"(?:(?i:art\.?|artigo|article|section|cláusula|§) ?)?(?:\d{1,3}[ºª°]?\.)+|[IVX]+\.")
_STOP = re.compile(
    r"""(?P<marks>[.!?…](?<![.!?…]{2})[.!?…]*+)
    (?P<closers>["'”’»)\]*_]*+)
    (?:[ ]?\[\^?\d[\d,;\ –-]{0,40}\])*+\.?+  # citation markers belong to the sentence before them
    (?=(?P<gap>\s++)["'“‘«(\[*_]{0,4}(?P<next>\w{1,20}\.?|\S))""",
    re.VERBOSE,
)
_INITIALS = re.compile(r"(?:[^\W\d]\.)+[^\W\d]|[A-ZÀ-Ý]")
_FIGURE = re.compile(r"\d|[IVXLC]{2,}\b|[IVX]\b|[A-Z]\d|[RU]S?$|[$€£]")
_SHORT_LINE = 40


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Ordered (start, end) offsets, trimmed of white space, that cover all the rest of `text`."""
    spans = []
    for start, end in _blocks(text):
        if not _WHOLE_LINE.match(text, start, end):
            for stop in _STOP.finditer(text, start, end):
                if _ends_sentence(text, start, stop):
                    spans.append((start, stop.end()))
                    start = stop.end("gap")
        spans.append((start, end))
    return spans


def _blocks(text: str) -> Iterator[tuple[int, int]]:
    """Runs of lines that are joined only by hard wrapping."""
    lines = _LINE.finditer(text)
    if (line := next(lines, None)) is None:
        return
    start = line.start()
    for following in lines:
        if text.count("\n", line.end(), following.start()) > 1 or not _is_wrapped(line[0], following[0]):
            yield start, line.end()
            start = following.start()
        line = following
    yield start, line.end()


def _is_wrapped(line: str, following: str) -> bool:
    if _WHOLE_LINE.match(line) or _WHOLE_LINE.match(following) or _ITEM.match(following):
        return False
    is_field = _FIELD.match(line)
    if is_field and _FIELD.match(following):
        return False
    if following[0].islower() or line[-1] in ",$" or line.rsplit(None, 1)[-1] in _CONNECTIVES:
        return True
    if line[-1] == ".":  # It may be an abbreviation's, so the rules for stops decide.
        return not _FIELD.match(following)
    # A line that had ample room for the next word was ended on purpose.
    width = len(line) + len(following.split(None, 1)[0])
    return width >= max(_SHORT_LINE * (1.5 if is_field else 1), 0.6 * len(following))


def _ends_sentence(text: str, start: int, stop: re.Match[str]) -> bool:
    following = stop["next"]
    is_lower = following.islower() and following.rstrip(".").isalpha()
    if following in ",;:":
        return False
    if stop["marks"] != "." or stop["closers"]:
        return not is_lower
    if stop.end() > stop.end("marks"):  # Citation markers follow.
        return not is_lower

    before = text[max(start, stop.start() - 24) : stop.start() + 1]
    if stop.start() - start <= 24 and _LABEL.fullmatch(before):
        return False
    word = before.rsplit(None, 1)[-1][:-1].lstrip("([\"'“‘«*_")
    folded = word.lower()
    if folded in _TITLES or word == "Ms" or (folded in _BEFORE_FIGURES and _FIGURE.match(following)):
        return False
    if folded in _CLOSING or _INITIALS.fullmatch(word):
        return following in _OPENERS
    # Before a small letter, only a word too long to be an unknown abbreviation ends a sentence.
    return not is_lower or (len(word) > 5 and folded not in _BEFORE_FIGURES)
