"""Advice that has been tried: a refusal offers only the options that lead to data."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from geomlens.core.data import Data
from geomlens.core.errors import Ambiguity, Choice, InputError
from geomlens.distances.tree import Tree
from geomlens.io.interpret.options import Options, Trial
from geomlens.io.raw.thread_warnings import silenced

# A choice that only leads to another question is offered together with the answers to that.
_MOST_QUESTIONS = 3
_MOST_OFFERED = 12


def tried(
    refusal: Ambiguity, attempt: Callable[[Options], Data | Tree], options: Options
) -> InputError:
    """The refusal with the choices that work, each with what it gives.

    Where none does and the refusal has no fix of its own, the first one's failure is the cause.
    """
    failures: list[str] = []

    def followed(choice: Choice, questions: int) -> Iterator[Choice]:
        trial = Trial()
        try:
            with silenced():
                found = str(attempt(replace(options, **choice.options, trial=trial)))
        except InputError as error:
            failures.append(error.without_choices() if isinstance(error, Ambiguity) else str(error))
            # Further choices that only get around a fault in the file are no answer to this one.
            is_open = isinstance(error, Ambiguity) and not error.fix and questions > 1
            further = error.ways if isinstance(error, Ambiguity) and is_open else []
        else:
            found = found.removeprefix("a graph of ")
            yield choice._replace(outcome=f"{found}, in a sample" if trial.is_cut else found)
            return
        for answer in further:
            if choice.options.keys().isdisjoint(answer.options):
                words = " and ".join(filter(None, (choice.words, answer.words)))
                both = Choice({**choice.options, **answer.options}, words)
                yield from followed(both, questions - 1)

    working = [
        way for first in refusal.ways[:_MOST_OFFERED] for way in followed(first, _MOST_QUESTIONS)
    ]
    if len(refusal.ways) == 2 and len(working) == len(failures) == 1 and not refusal.fix:
        # The reading that fails may be the right one, of a damaged file.
        refusal.problem += f" One of the two fails: {failures[0]}"
    if working:
        return refusal.offering(working[:_MOST_OFFERED])
    return InputError(refusal.without_choices() if refusal.fix or not failures else failures[0])
