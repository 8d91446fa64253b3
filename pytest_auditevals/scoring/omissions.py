"""A rule for a finding that has no words to quote, so that nobody has to write its keywords."""

from pytest_auditevals.goldset.model import Case
from pytest_auditevals.goldset.quotes import tokens
from pytest_auditevals.scoring.words import stems

# Any complaint could hold these.
_GENERAL = """
about absent agreement also another been being clause contain could does document each either every fail
from have include into issue lack longer make mention missing must never nothing omit only other problem
provide provision require said section shall should some specify state such than that their there these
they this those under what when where whether which will with without would"""
# What a document, or a part of one, is called. An issue about anything in it could name it.
_GENERAL += """
appendix article contract file manual matter page paragraph party policy procedure report schedule sentence
statement text wording"""
_GENERAL += """
a all an and any are as at be but by can did do due for had has how if in is it its may no nor not of on one
or our out own per say the to use via was who why yet"""
_SUBJECT = 0.005  # A word that makes up so much of a document is what the document is about.
_MOST = 12
_COMMON = 10  # A word that the document still has so often is no sign of what it lacks.


def keywords_for(wording: str, case: Case, language: str, *, any_one: bool = False) -> str:
    """The words of `wording` that say most of what is lacking, in lists. An issue needs one of each list.

    Those of the question come first, and then those that the document uses least. One word alone would credit
    an issue about something else, which nobody then sees. A right issue that is missed goes to the expert.
    `any_one` makes one list, to go beside another rule. Blank if `wording` names nothing, as in
    "The clause is absent".
    """
    general, text, asked = (stems(each, language) for each in (_GENERAL, case.text, case.question))
    words = {stems(word, language): word for word in reversed(tokens(wording)) if word.isalpha()}
    named = [stem for stem in words if stem not in general]
    # In other languages, only its length tells a word such as "und".
    telling = [stem for stem in named if len(words[stem]) > (2 if language == "english" else 3)] or named
    telling.sort(key=lambda stem: (stem not in asked, text.count(stem), -len(stem), stem))
    kept = [stem for n, stem in enumerate(telling) if n < 2 or text.count(stem) < _COMMON][:_MOST]
    lists = [kept] if any_one else [kept[::2], kept[1::2]]
    # Any issue might name the subject.
    own = [stem for stem in kept if stem not in asked or text.count(stem) <= _SUBJECT * text.count(" ")]
    if all(set(each) - set(own) for each in lists):
        lists = [own or kept] if any_one else [*lists, own]
    return "; ".join("|".join(map(words.__getitem__, each)) for each in lists if each)
