"""Following the advice in a refusal as its reader would: from the words alone."""

import re
import shlex
import warnings
from ast import literal_eval

_VALUE = r"""(?:"[^"]*"|True|False|\d+)"""
_KEYWORDS = rf"\w+={_VALUE}(?:, \w+={_VALUE})*"
_FLAG = r"--(?:(?:no-)?(?:header|transpose|bipartite)|[a-z]+ (?:'[^']*'|[^\s,.]+))"
_OFFER = re.compile(rf"(?:[Gg]ive|,|, or) (?:read\(\.\.\., )?({_KEYWORDS}|{_FLAG}(?: {_FLAG})*)")
_OUTCOME = re.compile(r"\(((?:\d|distances between|a tree)[^()]*)\)(?:,|\.$)")
# A flag with no value is only named, as in "give --target a title".
_NAMED_ONLY = re.compile(r"--[a-z]+ (a|an|another|the|and|or|one|when)$")


def offers_in(message):
    """Each offer's keywords, and the outcome that is promised for it, or None."""
    start = 0
    while found := _OFFER.search(message, start):
        outcome = _OUTCOME.search(message, found.end())
        start = outcome.end() - 1 if outcome else found.end()
        if not _NAMED_ONLY.search(found[1]):
            yield _as_keywords(found[1]), outcome and outcome[1]


def _as_keywords(offer):
    if not offer.startswith("--"):
        return {name: literal_eval(text) for name, text in re.findall(rf"(\w+)=({_VALUE})", offer)}
    keywords = {}
    for name, *value in (shlex.split(flag[2:]) for flag in re.findall(_FLAG, offer)):
        name += "_column" * (name in ("source", "target", "value"))
        keywords[name.removeprefix("no-")] = value[0] if value else not name.startswith("no-")
    return keywords


def follow(message, load, source, given):
    """Each offer must give data, and the very data that it promises."""
    for keywords, outcome in offers_in(message):
        with warnings.catch_warnings(action="ignore"):
            try:
                found = str(load(source, **given | keywords))
            except ValueError as error:
                raise AssertionError(f"{keywords} fails with: {error}\nin: {message}") from None
        assert outcome, f"{keywords} was not tried, in: {message}"
        assert found.endswith(outcome) or outcome.endswith("in a sample"), (found, message)
