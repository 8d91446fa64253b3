"""Whether an issue says in so many words that all is well.

Each word is put down as a letter for its kind, and patterns read the letters. Approval that is only implied,
as in "The tip is 15% and the limit 20%", has the words of a complaint, and takes a judge to tell from one.
"""

import re
import tomllib
from functools import cache, lru_cache
from pathlib import Path

from pytest_auditevals.scoring.words import QUOTED, SENTENCE_END, ByWord, words

# By the kinds of denials.toml. Any other word is `_`, and a mark is `,`.
_LETTERS = {
    "no": "N", "not": "T", "without": "W", "but": "U", "problem": "P", "event": "E", "bad": "B", "good": "G",
    "well": "L", "says": "S", "hint": "H", "must": "M", "be": "b", "very": "v", "seen": "s", "sign": "e",
    "major": "m", "change": "c", "needed": "n", "about": "i", "order": "o", "slight": "l", "which": "w",
    "so": "y", "as": "z", "to": "t", "of": "f", "a": "a", "we": "I", "it": "h", "none": "O", "fully": "k",
}  # fmt: skip

# These settle a sentence, whatever else is in it.
_VERDICT = re.compile(
    r"""(?:N(?:efa?|e_|f)?|T(?:b*s|_)?a|Tb*s|T[bf])m?  # no, no sign of, did not find any, not a
        (?:_?P(?=[i,f]|b*s|ts|$)|_?E(?=b*s|,|$))       # gaps in, exceptions noted
    |(?:^|,)Wm?P(?=[i,]|$)                             # without findings
    |Nts|Nb?B(?=[i,]|$)                                # nothing to report, nothing is missing
    |(?:^|,)(?:O(?:,a|b*s)?|Nb*s),*$|[PE],+N,*$        # none found, n/a, issues: nil
    |(?:^|,)Nm?cb*n,*$                                 # no change is needed
    |,(?:w|y[_h]{1,3})b[vk]*G,*$|,wL                   # which is fine, which meets
    """,
    re.VERBOSE,
)
# These approve unless the sentence also complains.
_PRAISE = re.compile(
    r"""b[vk]*(?:G|io)|L|zn|G,*$  # is fine, is in order, properly, as required, present and correct
    |bv?k_?,*$                    # all is well, is fully documented
    |(?:^|,)[vk]*(?:G|io)(?=,|$)  # a verdict by itself, as in a table's cell
    |Tb?B|Wm?[PE]|Nm?cb*n|nNc     # is not missing, without exception, needs no change
    """,
    re.VERBOSE,
)
# Some part of each of the above. Most complaints have none, and need not be read sentence by sentence.
_MAY_APPROVE = re.compile("[LO]|G(?:,|$)|[bvk]G|bv?k|[NTW].{0,6}[PEc]|[PE],+N|N[tbsB]|Tb?B|io|zn")
_RULE = re.compile("[wiz][_ahb]{0,5}M")  # "which requires a signature" names the rule that is met.
_COMPLAINS = re.compile("[NOTWUBHMS]")
_REPORTED = re.compile("S|(?<!Is)w|t[^,]*$|^,*sa")  # what stands before a view that is not the issue's own
_CLAUSE_END = re.compile(rf"{SENTENCE_END.pattern}|(?<=,) (?=(?:but|whereas|while) (?:the|an?|there) )")


@cache
def _lexicons() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def knows(language: str) -> bool:
    """With no stemmer, answers are taken to be in English."""
    return language == "none" or language in _lexicons()


@cache
def _speller(language: str) -> ByWord:
    kinds = [
        (re.compile("|".join(entries.split())), _LETTERS[kind])
        for name in dict.fromkeys([language, "english"])
        for kind, entries in _lexicons().get(name, {}).items()
    ]

    def letter(word: str) -> str:
        known = (letter for pattern, letter in kinds if pattern.fullmatch(word))
        return next(known, "_" if word[0].isalnum() else ",")

    return ByWord(lambda typed: "".join(map(letter, words(typed))) or ",")


def _spelled(text: str, language: str) -> str:
    return "".join(_speller(language).of(text.replace("\n", " , ")))


@lru_cache(maxsize=1024)
def complaint(issue: str, language: str) -> str:
    """An issue without its sentences that say that all is well. Blank if no complaint is left."""
    if not _MAY_APPROVE.search(_spelled(issue, language)):
        return issue
    # What it quotes is not its own view, and ends no sentence.
    masked = QUOTED.sub(lambda quoted: "x" * len(quoted[0]), issue)
    starts = [0, *(end.end() for end in _CLAUSE_END.finditer(masked))]
    spans = [*map(slice, starts, [*starts[1:], None])]
    own = [_spelled(masked[span].strip(), language) for span in spans]
    approving = [*map(_approves, own, [*own[1:], ""])]
    if not any(approving):
        return issue
    # A heading says what the sentence under it approves of.
    kept = [
        at
        for at, span in enumerate(spans)
        if not approving[at]
        and not any(
            _is_reason_for(masked[spans[n]], masked[span], language) for n in range(at) if approving[n]
        )
        and not (issue[span].startswith("#") and any(approving[at + 1 : at + 2]) and not _complains(own[at]))
    ]
    return "\n".join(issue[spans[at]] for at in kept) if any(_complains(own[at]) for at in kept) else ""


def _approves(sentence: str, following: str) -> bool:
    """In "The approval looks fine. But it comes too late", the first sentence is part of the complaint."""
    if "U" in following and "h" in following:
        return False
    if verdict := _in_its_own_voice(_VERDICT, sentence):
        return "U" not in sentence[verdict.end() :] and not sentence.startswith("U")
    return bool(_in_its_own_voice(_PRAISE, sentence)) and not _complains(_PRAISE.sub("_", sentence))


def _is_reason_for(approval: str, later: str, language: str) -> bool:
    """As in "No issues with the approval. The approver is not the claimant", which stays on one topic."""
    if not _VERDICT.search(_spelled(approval, language)) or re.search("[UB]", _spelled(later, language)):
        return False
    topic = _topic(approval, language)
    return not topic or not topic.isdisjoint(_topic(later, language))


def _topic(sentence: str, language: str) -> set[str]:
    """The starts of the words that are of no known kind."""
    unknown = (word for word in words(sentence) if _speller(language)[word] == "_")
    return {word[:5] for word in unknown if len(word) > 3 and word != "there"}


def _in_its_own_voice(pattern: re.Pattern[str], sentence: str) -> re.Match[str] | None:
    found = pattern.search(sentence)
    return found if found and not _REPORTED.search(sentence[: found.start()]) else None


def _complains(sentence: str) -> bool:
    return bool(_COMPLAINS.search(_RULE.sub("", sentence)))
