"""What every command shares: its flags, its messages and its exit status."""

import inspect
import json
import os
import shlex
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from geomlens.cli.compile import compiling_ahead
from geomlens.cli.terminal import ask, columns_in_words, has_user, put
from geomlens.core.errors import Ambiguity, GeomlensWarning, InputError
from geomlens.core.options import command_line, option
from geomlens.runtime import interruption
from geomlens.runtime.memory import memory_limit

if TYPE_CHECKING:
    from geomlens.core.data import Data, Named
    from geomlens.core.provenance import Provenance
    from geomlens.core.result import Result
    from geomlens.distances.tree import Tree
    from geomlens.io import Outputs

BAD_INPUT, STOPPED_SHORT = 2, 3
_SECONDS_PER_CELL, _UNNOTICED_SECONDS = 8e-8, 0.5


def output_option(text: str) -> Any:
    return typer.Option("--output", "-o", help=text, show_default=False)


Color = Annotated[
    str | None,
    typer.Option(help="Color points by a column, or by a table of names and values."),
]
Components = Annotated[
    Literal["all", "largest"],
    typer.Option(help="all, or largest to leave out the nodes of the other components."),
]


def _reading(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Reading", show_default=False)


def _running(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Running", show_default=False)


Scheduler = Annotated[
    str | None, _running("A Dask scheduler, such as tcp://127.0.0.1:8786, to share the work.")
]
CheckpointFile = Annotated[
    Path | None, _running("A file to keep the progress in, and to resume from if it exists.")
]


@dataclass
class Job:
    """One run of a command. Its fields are the flags that commands share."""

    file: Annotated[
        Path, typer.Argument(help="An edge list, a distance matrix, points or a tree; - is stdin.")
    ]
    kind: Annotated[str | None, _reading("graph, distances, points or tree.")] = None
    format: Annotated[str | None, _reading("Such as csv, text, xlsx, phylip or pajek.")] = None
    weights: Annotated[
        str | None, _reading("Edge values are: length, similarity, complement or ignore.")
    ] = None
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
    bipartite: Annotated[
        bool | None, _reading("Whether the two columns name two sets, such as users and films.")
    ] = None
    transpose: Annotated[bool | None, _reading("Whether the table's columns are its points.")] = (
        None
    )
    neighbors: Annotated[
        int | None, _reading("Measure along this many neighbors, or 0 for direct distances.")
    ] = None
    metric: Annotated[
        str | None,
        _reading("Between points: euclidean, cosine, great-circle, hellinger, and so on."),
    ] = None
    exact_neighbors: Annotated[
        bool, _reading("Find the exact nearest neighbors at any size.", "--exact-neighbors")
    ] = False
    seed: Annotated[int, _running("For random choices (default 0).")] = 0
    threads: Annotated[int | None, _running("Default: every core.")] = None
    time_limit: Annotated[float | None, _running("Seconds, then the best result so far.")] = None
    max_memory: Annotated[str | None, _running("Such as 8GB. Default: what is available.")] = None
    as_json: Annotated[bool, _running("Print the result as JSON.", "--json")] = False
    quiet: Annotated[bool, _running("Show no notes and no progress.", "--quiet", "-q")] = False
    raw_names: Annotated[
        bool, _running("Write names that look like formulas as they are.", "--raw-names")
    ] = False
    strict_phylip: Annotated[
        bool, _running("Shorten the names in a .phy output to ten characters.", "--strict-phylip")
    ] = False
    plot: Annotated[Path | None, _running("An HTML file for the result's figures.")] = None
    # The command's name, and every flag that was given a value of its own.
    _command: str = field(default="", init=False)
    _flags: dict[str, list[str]] = field(default_factory=dict, init=False)
    _told: set[str] = field(default_factory=set, init=False)

    @property
    def running(self) -> dict[str, Any]:
        """The options that every long call takes."""
        return {"threads": self.threads, "time_limit": self.time_limit, "progress": not self.quiet}

    def running_to_write(self, data: "Data", *, per_edge: int, per_entry: int) -> dict[str, Any]:
        """As `running`, with up to half of a time limit kept for writing the files.

        They have so many cells for each edge of a graph, or each entry of a matrix.
        """
        from geomlens.core.data import Distances, Graph

        if not (self.time_limit and self.time_limit > 0 and isinstance(data, Graph | Distances)):
            return self.running
        if isinstance(data, Graph):
            cells = per_edge * len(data.sources)
        else:
            cells = per_entry * data.matrix.size
        writing = max(_SECONDS_PER_CELL * cells - _UNNOTICED_SECONDS, 0.0)
        return self.running | {"time_limit": max(self.time_limit - writing, self.time_limit / 2)}

    @property
    def reading(self) -> dict[str, Any]:
        """The options of `read`."""
        flags = ("kind", "format", "weights", "encoding", "header", "neighbors", "metric")
        choices: tuple[str, ...] = ("source_column", "target_column", "value_column", "key")
        choices += ("bipartite", "transpose", "exact_neighbors")
        return {flag: getattr(self, flag) for flag in (*flags, *choices)}

    @cached_property
    def source(self) -> Any:
        """The file, or what came through a pipe, which is read again after each question."""
        from geomlens.io.raw.files import held

        return held(self.file)

    @property
    def provenance(self) -> "Provenance":
        from geomlens.core.provenance import Provenance

        reading = [word for flag in self.reading for word in self._flags.get(flag, [])]
        words = [word for flag in self._flags.values() for word in flag]
        call = shlex.join(["geomlens", self._command, str(self.file), *words])
        return Provenance(self.file.name, shlex.join([str(self.file), *reading]), call)

    def refuse(self, *flags: str, beside: str) -> None:
        """Refuse those of the command's flags that do nothing `beside` another."""
        if given := [self._flags[flag][0] for flag in flags if flag in self._flags]:
            raise InputError(f"Leave out {', '.join(given)}, for which {beside} has no use.")

    def read(self, **settings: Any) -> "Data":
        """Read the file, say what it held, and give a tree as its graph or its distances."""
        from geomlens.io import load

        return load(self.read_as_given(**settings), purpose=settings.get("purpose"))

    def read_as_given(self, **settings: Any) -> "Data | Tree":
        from geomlens.io import load_as_given

        data = load_as_given(self.source, **self.reading | settings)
        self.announce(data)
        return data

    def announce(self, data: "Named") -> None:
        self._told.update(data.notes)
        self.tell(" ".join((f"Read {self.file}: {data}.", *columns_in_words(data), *data.notes)))

    def colors(self, color: str | None, data: "Data") -> Any:
        """What --color names: any column of the data, or else the table in that file."""
        import pandas as pd

        from geomlens.core.data import Points, name_index

        if isinstance(data, Points) and data.columns and color in data.columns:
            self.warn(
                f"{color} gives the colors, and stays one of the coordinates. If it holds classes, "
                "title it class, so that the fit does not see them."
            )
            return pd.Series(
                data.coordinates[:, data.columns.index(color)], name_index(data.names), name=color
            )
        return self.labels(color, data)

    def labels(self, name: str | None, data: "Data") -> Any:
        """The title of a column of the data as it is, or else the table in that file."""
        from geomlens.core.data import attributes_of
        from geomlens.io.attributes import read_attributes

        attributes = attributes_of(data)
        if (attributes is not None and name in attributes.columns) or not color_file(name):
            return name
        return read_attributes(str(name), self.encoding)

    @property
    def stem(self) -> str:
        """The input's name without its endings, to name an output after."""
        return "stdin" if str(self.file) == "-" else self.file.name.split(".")[0]

    def will_write(
        self,
        *paths: Path | None,
        table: bool = True,
        data: Path | None = None,
        other: Path | None = None,
        reading: Iterable[Path | None] = (),
    ) -> None:
        """Refuse outputs that cannot be written, or that would replace an input or each other.

        `data` is an output for `add_data`, which takes more endings than a table does.
        `other` may have any ending.
        """
        from geomlens.io.output.atomic import check_writable
        from geomlens.io.output.writer import check_data_ending

        if data:
            check_data_ending(data)
        taken = {path.resolve(): "an input" for path in (self.file, *reading) if path}
        for path, is_table in (
            (data, False),
            (other, False),
            (self.plot, False),
            *((path, table) for path in paths),
        ):
            if path is None:
                continue
            check_writable(path, table=is_table)
            if use := taken.get(path.resolve()):
                raise InputError(f"{path} is {use}. Choose another name for the output.")
            taken[path.resolve()] = "named for two outputs"

    @contextmanager
    def outputs(self) -> Iterator["Outputs"]:
        from geomlens.io import Outputs

        with Outputs(raw_names=self.raw_names, strict_phylip=self.strict_phylip) as outputs:
            yield outputs
        self.note(outputs.notes)

    def print(self, answer: object) -> None:
        """Put the answer on standard output, which may be a file on a full disk."""
        try:
            put(json.dumps(answer, indent=2) if self.as_json else str(answer), sys.stdout)
        except BrokenPipeError:
            raise
        except OSError as error:
            # Python would fail once more as it flushes the stream on exit.
            with suppress(OSError):
                sys.stdout.close()
            raise InputError(f"The result cannot be printed: {error.strerror}.") from None

    def tell(self, text: str) -> None:
        if not self.quiet:
            put(text, sys.stderr)

    def warn(self, note: str) -> None:
        """A note that even --quiet shows, once."""
        self._told.add(note)
        put(f"Note: {note}", sys.stderr)

    def tell_written(self, *written: Path | None) -> None:
        if any(written):
            self.tell(f"Wrote {', '.join(str(path) for path in written if path)}.")
        elif written:
            self.tell("Nothing was written. Add -o FILE to keep the result.")

    def note(self, notes: Iterable[str]) -> None:
        for note in notes:
            if note not in self._told:
                self._told.add(note)
                self.tell(f"Note: {note}")

    def show(self, result: "Result", *written: Path | None) -> None:
        """As `delivering`, with no file left to write but the plot."""
        with self.delivering(result, *written):
            pass

    @contextmanager
    def delivering(
        self, result: "Result", *written: Path | None, color: Any = None
    ) -> Iterator["Outputs"]:
        """Write the enclosed files together, print the result, add the plot, and set the status."""
        with self.outputs() as outputs:
            yield outputs
        self.print(result.to_dict() if self.as_json else result)
        self.note(result.notes)
        if self.plot:
            from geomlens.report.saving import save_page

            if failure := save_page(result, self.provenance, color, self.plot):
                self.warn(failure)
            written += (self.plot,)
        if interruption.pressed.is_set():
            self.tell("Ctrl-C acted as a time limit: this is the best result so far.")
        self.tell_written(*written)
        if result.stopped_by:
            raise typer.Exit(STOPPED_SHORT)


def color_file(color: str | None) -> Path | None:
    """The file that --color may name, which no output may replace."""
    return Path(color) if color and os.path.isfile(color) else None  # noqa: PTH113


def _given_flags(context: typer.Context) -> dict[str, list[str]]:
    """The words for each option that differs from its default."""
    flags = {}
    for flag in context.command.params:
        value = context.params.get(flag.name or "")
        if flag.name == "file" or value in (None, flag.default, ()):
            continue
        if isinstance(value, bool):
            words = (flag.opts if value else flag.secondary_opts)[:1]
        else:
            values = value if isinstance(value, list | tuple) else [value]
            words = [word for each in values for word in (flag.opts[0], str(each))]
        flags[flag.name or ""] = words
    return flags


def _check_plot(job: Job, plot: Path) -> None:
    if plot.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--plot writes a web page, so give it the ending .html, not {plot}.")
    job.will_write()


def _answering(command: Callable[..., None], job: Job, own: dict[str, Any]) -> None:
    """Run the command. On a terminal, put its questions to the user, and go on with the answers."""
    while True:
        try:
            return command(job, **own)
        except Ambiguity as question:
            keywords = {keyword for way in question.ways for keyword in way.options}
            can_answer = keywords and keywords <= {*own, *vars(job)} and not question.fix
            if not can_answer or not has_user():
                raise
            for keyword, answer in ask(question).options.items():
                (own if keyword in own else vars(job))[keyword] = answer
                job._flags[keyword] = shlex.split(option(keyword, answer))


def without(*flags: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Below `with_job`: the shared flags that the command has no use for, and so refuses."""

    def mark(command: Callable[..., None]) -> Callable[..., None]:
        vars(command)["unused"] = flags
        return command

    return mark


def with_job(command: Callable[..., None]) -> Callable[..., None]:
    """Give ``command(job, ...)`` the shared flags, and turn bad input into one message."""
    file, *shared = inspect.signature(Job).parameters.values()
    shared = [flag for flag in shared if flag.name not in getattr(command, "unused", ())]
    _, *own = inspect.signature(command).parameters.values()

    def run(context: typer.Context, **given: Any) -> None:
        from geomlens.runtime.run import default_threads

        job = Job(**{flag.name: given.pop(flag.name) for flag in (file, *shared)})
        job._command, job._flags = context.info_name or "", _given_flags(context)
        try:
            with (
                command_line(),
                warnings.catch_warnings(record=True) as caught,
                memory_limit(job.max_memory),
                default_threads(job.threads),
                compiling_ahead(job._command, job.threads),
            ):
                warnings.simplefilter("always", GeomlensWarning)
                if job.plot:
                    _check_plot(job, job.plot)
                _answering(command, job, given)
        except (InputError, MemoryError) as error:
            reason = error if isinstance(error, InputError) else "The work does not fit in memory."
            put(f"Error: {reason}", sys.stderr)
            caught.clear()
            raise typer.Exit(BAD_INPUT) from None
        finally:
            job.note(str(warning.message) for warning in caught)

    context = inspect.signature(run).parameters["context"]
    flags = [flag.replace(kind=flag.KEYWORD_ONLY) for flag in (context, file, *own, *shared)]
    run.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
    run.__annotations__ = {flag.name: flag.annotation for flag in flags}
    run.__name__, run.__doc__ = command.__name__, command.__doc__
    return run
