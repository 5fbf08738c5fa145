"""Fill in the manual's reference pages from the package, so that no list is kept by hand."""

import inspect
import re

import typer

import geomlens as gl
from geomlens import estimators
from geomlens.cli.commands import app


def python_reference() -> str:
    functions = [name for name in gl.__all__ if inspect.isfunction(getattr(gl, name))]
    sections = {
        "Functions": functions,
        "Data, results and objectives": [name for name in gl.__all__ if name not in functions],
        "Estimators": [f"estimators.{name}" for name in estimators.__all__],
    }
    lines = []
    for title, names in sections.items():
        lines += [f"## {title}", "", *(f"::: geomlens.{name}" for name in sorted(names)), ""]
    return "\n".join(lines)


def command_reference() -> str:
    lines = []
    for name, command in typer.main.get_command(app).commands.items():
        lines += [f"## {name}", "", command.help, "", "| Option | Meaning |", "|---|---|"]
        for option in command.params:
            flags = option.opts + option.secondary_opts
            shown = ", ".join(
                f"`{flag if flag.startswith('-') else flag.upper()}`" for flag in flags
            )
            default = f" Default: {option.default}." if option.default else ""
            lines.append(f"| {shown} | {option.help}{default} |")
        lines.append("")
    return "\n".join(lines)


def on_page_markdown(markdown: str, **_: object) -> str:
    writers = {"python": python_reference, "commands": command_reference}
    return re.sub(r"<!-- generated: (\w+) -->", lambda mark: writers[mark[1]](), markdown)
