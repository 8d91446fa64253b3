"""An issue's words as a reader takes them: whatever their form, and whether they are its own."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from itertools import islice, repeat

from Stemmer import Stemmer

from pytest_auditevals.goldset.manifest import fold
from pytest_auditevals.goldset.quotes import ACCENTS, UNSPACED, letters, tokens

_INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
_PLAIN_MARKS = str.maketrans("‘’“”‐‒–—−", "''\"\"-----", _INVISIBLE)
_LETTER = rf"[^\W_{UNSPACED}]"
# A word or a whole number, or else one mark. Hyphens, underscores and quote marks only part words.
_WORD = re.compile(rf"{_LETTER}+(?:(?:[{ACCENTS}]+|(?<=\d)[.,](?=\d)|'(?={_LETTER})){_LETTER}*)*|[^\s_'\"-]")
# The English forms that no stemmer brings together.
_IRREGULAR = """
kept:keep paid:pay made:make held:hold sent:send written:write wrote:write given:give gave:give
taken:take took:take sold:sell bought:buy lost:lose spent:spend told:tell shown:show hidden:hide
thrown:throw threw:throw
chosen:choose withheld:withhold withdrawn:withdraw overridden:override broken:break people:person
one:1 two:2 three:3 four:4 five:5 six:6 seven:7 eight:8 nine:9 ten:10 eleven:11 twelve:12"""
_MOST_WORDS = 50_000


@lru_cache(maxsize=256)
def plain(text: str) -> str:
    """Without the differences that a reader does not see, such as the two ways to encode `ü`."""
    visible = text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_PLAIN_MARKS)
    return fold(visible.replace("*", "").replace("`", ""))


def as_item(text: str) -> str:
    """The form in which two names are the same."""
    return plain(text).replace(" ", "")


class ByWord(dict[str, str]):
    """What `read` makes of each thing between spaces. A model's sentences seldom come again. Its words do."""

    def __init__(self, read: Callable[[str], str]) -> None:
        self._read = read

    def __missing__(self, typed: str) -> str:
        if len(self) > _MOST_WORDS:
            self.clear()
        return self.setdefault(typed, self._read(typed))

    def of(self, text: str) -> Iterator[str]:
        return map(self.__getitem__, _split(text))


_split = lru_cache(maxsize=64)(str.split)


@cache
def _stemmer(language: str) -> ByWord:
    stem = str if language == "none" else Stemmer(language).stemWord
    regular = dict(pair.split(":") for pair in _IRREGULAR.split()) if language == "english" else {}

    def form(word: str) -> str:
        return word if any(map(str.isdigit, word)) else stem(regular.get(word, word))

    return ByWord(lambda typed: "".join(f"{form(word)} " for word in words(typed)))


def words(text: str) -> list[str]:
    return _WORD.findall(plain(text))


@lru_cache(maxsize=1024)
def stems(text: str, language: str) -> str:
    """With a space on each side of each, so that a phrase is in a text if its stems are in the text's."""
    return f" {''.join(_stemmer(language).of(text)) or ' '}"


def says(text: str, alternatives: tuple[str, ...], language: str) -> bool:
    return any(map(stems(text, language).__contains__, _each_stemmed(alternatives, language)))


@lru_cache(maxsize=65536)
def _each_stemmed(alternatives: tuple[str, ...], language: str) -> tuple[str, ...]:
    return tuple(stems(phrase, language) for phrase in alternatives)


# Words that can be put around copied text without saying anything of it.
_FRAME = """
a an the this that these it its is are was of in on at to for and or as per see says states reads
said stated quote text excerpt document passage section clause paragraph line page part item issue finding
note following here problem concern risk check review"""
_FRAMING = frozenset(_FRAME.split())
_RUN = 5  # So many words in a row are copied if the request has them, and so is a shorter sentence.
_COPIED_FOR_EACH_OWN = 30
_letters = lru_cache(maxsize=256)(letters)
SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|\n")


def is_copied(issue: str, request: tuple[str, ...]) -> bool:
    """Whether it has next to no words of its own. `request` is each text that the system was shown."""
    spare = issue.count(" ") // _COPIED_FOR_EACH_OWN
    # Most issues soon use a word that is nowhere in the request, which spares the search for runs.
    new: Iterable[str] = _split(issue)
    for part in request:
        new = filter(None, map(_lacked_by(part).__getitem__, new))
    return not any(islice(new, spare, None)) and not any(islice(_own_words(issue, request), spare, None))


@lru_cache(maxsize=256)
def _lacked_by(text: str) -> ByWord:
    known = _letters(text)
    return ByWord(lambda typed: next((w for w in tokens(typed) if _is_telling(w) and w not in known), ""))


def _own_words(issue: str, request: tuple[str, ...]) -> Iterator[str]:
    for said in map(tokens, SENTENCE_END.split(issue)):
        last_start, copied_to = max(0, len(said) - _RUN), 0
        for at, word in enumerate(said):
            if at <= last_start and _is_in("".join(said[at : at + _RUN]), request):
                copied_to = at + _RUN
            if at >= copied_to and _is_telling(word):
                yield word


def _is_telling(word: str) -> bool:
    return word.isalpha() and word not in _FRAMING


def _is_in(run: str, request: tuple[str, ...]) -> bool:
    return any(map(str.__contains__, map(_letters, request), repeat(run)))


QUOTED = re.compile(
    r"\"([^\"]+)\"|“([^”]+)”|«([^»]+)»|„([^“]+)“|(?<!\w)['‘](.+?)['’](?!\w)|^ *>(.+)", re.MULTILINE
)


def likeness(one: str, other: str) -> float:
    """From 0 to 1. Good enough to show a reader the likeliest issue, and not to score it."""
    ours, theirs = _grams(one), _grams(other)
    return float(len(ours & theirs) / (len(ours) * len(theirs) or 1) ** 0.5)


@lru_cache(maxsize=1024)
def _grams(text: str) -> frozenset[tuple[str, ...]]:
    spaced = f" {text.casefold()} "
    return frozenset(zip(spaced, spaced[1:], spaced[2:], spaced[3:], strict=False))
