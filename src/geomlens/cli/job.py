"""What every command shares: its flags, its messages and its exit status."""

import inspect
import json
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from geomlens.core.errors import GeomlensWarning, InputError

if TYPE_CHECKING:
    from geomlens.core.data import Data, Named
    from geomlens.core.result import Result
    from geomlens.core.tree import Tree
    from geomlens.io import Outputs

BAD_INPUT, STOPPED_SHORT = 2, 3


def output_option(text: str) -> Any:
    return typer.Option("--output", "-o", help=text, show_default=False)


def _reading(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Reading", show_default=False)


def _running(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Running", show_default=False)


@dataclass
class Job:
    """One run of a command. Its fields are the flags that all commands take."""

    file: Annotated[Path, typer.Argument(help="An edge list, a distance matrix, points or a tree.")]
    kind: Annotated[str | None, _reading("graph, distances, points or tree.")] = None
    format: Annotated[str | None, _reading("Such as csv, text, xlsx, phylip or pajek.")] = None
    weights: Annotated[str | None, _reading("Edge values are: length, similarity or ignore.")] = (
        None
    )
    encoding: Annotated[str | None, _reading("The file's encoding, if not UTF-8.")] = None
    header: Annotated[bool | None, _reading("Whether the first row holds titles.")] = None
    source_column: Annotated[
        str | None,
        _reading("The column where edges start: a title, or a number from 1.", "--source"),
    ] = None
    target_column: Annotated[str | None, _reading("The column where they end.", "--target")] = None
    value_column: Annotated[
        str | None, _reading("The column or attribute of edge values.", "--value")
    ] = None
    key: Annotated[str | None, _reading("The array or sheet, in a file with several.")] = None
    neighbors: Annotated[
        int | None, _reading("Join each point to this many (default 15; 0 for all pairs).")
    ] = None
    metric: Annotated[
        str | None, _reading("Between points: euclidean, cosine, great-circle, and so on.")
    ] = None
    seed: Annotated[int, _running("For random choices (default 0).")] = 0
    threads: Annotated[int | None, _running("Default: every core.")] = None
    time_limit: Annotated[float | None, _running("Seconds, then the best result so far.")] = None
    as_json: Annotated[bool, _running("Print the result as JSON.", "--json")] = False
    quiet: Annotated[bool, _running("Show no notes and no progress.", "--quiet", "-q")] = False
    raw_names: Annotated[
        bool, _running("Write names that look like formulas as they are.", "--raw-names")
    ] = False
    _told: set[str] = field(default_factory=set, init=False)

    @property
    def running(self) -> dict[str, Any]:
        """The options that every long call takes."""
        return {"threads": self.threads, "time_limit": self.time_limit, "progress": not self.quiet}

    @property
    def reading(self) -> dict[str, Any]:
        """The options of `read`."""
        flags = ("kind", "format", "weights", "encoding", "header", "neighbors", "metric")
        choices = ("source_column", "target_column", "value_column", "key")
        return {flag: getattr(self, flag) for flag in (*flags, *choices)}

    def read(self, **settings: Any) -> "Data":
        """Read the file, say what it held, and give a tree as its graph or its distances."""
        from geomlens.io import load

        return load(self.read_as_given(**settings))

    def read_as_given(self, **settings: Any) -> "Data | Tree":
        from geomlens.io import load_as_given

        data = load_as_given(self.file, **self.reading | settings)
        self.announce(data)
        return data

    def announce(self, data: "Named") -> None:
        self._told.update(data.notes)
        self.tell(" ".join((f"Read {self.file}: {data}.", *data.notes)))

    def will_write(
        self,
        *paths: Path | None,
        table: bool = True,
        data: Path | None = None,
        reading: Iterable[Path | None] = (),
    ) -> None:
        """Refuse outputs that cannot be written, or that would replace an input or each other.

        `data` is an output for `Outputs.data`, which takes more endings than a table does.
        """
        from geomlens.io.staging import check_data_ending, check_writable

        if data:
            check_data_ending(data)
        taken = {path.resolve(): "an input" for path in (self.file, *reading) if path}
        for path, is_table in ((data, False), *((path, table) for path in paths)):
            if path is None:
                continue
            check_writable(path, table=is_table)
            if use := taken.get(path.resolve()):
                raise InputError(f"{path} is {use}. Choose another name for the output.")
            taken[path.resolve()] = "named for two outputs"

    @contextmanager
    def outputs(self) -> Iterator["Outputs"]:
        from geomlens.io import Outputs

        with Outputs(raw_names=self.raw_names) as outputs:
            yield outputs
        self.note(outputs.notes)

    def tell(self, text: str) -> None:
        if not self.quiet:
            print(text, file=sys.stderr)

    def note(self, notes: Iterable[str]) -> None:
        for note in notes:
            if note not in self._told:
                self._told.add(note)
                self.tell(f"Note: {note}")

    def show(self, result: "Result", *written: Path | None, converged: bool = True) -> None:
        """Print the result, its notes and the files written, and set the exit status."""
        print(json.dumps(result.to_dict(), indent=2) if self.as_json else result, flush=True)
        self.note(result.notes)
        if any(written):
            self.tell(f"Wrote {', '.join(str(path) for path in written if path)}.")
        elif written:
            self.tell("Nothing was written. Add -o FILE to keep the result.")
        if not converged:
            raise typer.Exit(STOPPED_SHORT)


def with_job(command: Callable[..., None]) -> Callable[..., None]:
    """Give ``command(job, ...)`` the shared flags, and turn bad input into one message."""
    file, *shared = inspect.signature(Job).parameters.values()
    _, *own = inspect.signature(command).parameters.values()

    def run(**given: Any) -> None:
        job = Job(**{flag.name: given.pop(flag.name) for flag in (file, *shared)})
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", GeomlensWarning)
                command(job, **given)
        except (InputError, MemoryError) as error:
            reason = error if isinstance(error, InputError) else "The work does not fit in memory."
            print(f"Error: {reason}", file=sys.stderr)
            caught.clear()
            raise typer.Exit(BAD_INPUT) from None
        finally:
            job.note(str(warning.message) for warning in caught)

    flags = [flag.replace(kind=flag.KEYWORD_ONLY) for flag in (file, *own, *shared)]
    run.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
    run.__annotations__ = {flag.name: flag.annotation for flag in flags}
    run.__name__, run.__doc__ = command.__name__, command.__doc__
    return run
