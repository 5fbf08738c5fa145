"""Standard input, and what commands print."""

import json
from concurrent.futures import ThreadPoolExecutor

from typer.testing import CliRunner

from geomlens.cli import app
from geomlens.cli.job import Job
from geomlens.io import read

BROKEN = ",{0},b,c\n{0},0,1,9\nb,1,0,2\nc,9,2,0\n"


def test_a_dash_is_standard_input_and_the_columns_are_told():
    text = "n,id_l,id_r,dist\n7,a,b,1.5\n7,b,c,2\n"
    done = CliRunner().invoke(app, ["inspect", "-", "--json"], input=text)
    assert json.loads(done.stdout)["columns"]["values"] == ["dist"]
    assert "source from 'id_l'; target from 'id_r'; values from 'dist'" in done.stderr


def test_names_are_escaped_where_they_cannot_be_shown(saved):
    done = CliRunner(charset="cp1252").invoke(app, ["inspect", str(saved(BROKEN.format("Łé")))])
    assert done.exit_code == 0 and "\\u0141é" in done.stdout
    done = CliRunner().invoke(app, ["inspect", str(saved(BROKEN.format("a\x1b[2J\x07")))])
    assert "a\\x1b[2J\\x07" in done.stdout and "\x1b" not in done.output


def test_a_color_file_follows_the_encoding(saved):
    colors = saved("name,site\né,Genève\n".encode("cp1252"), "colors.csv")
    table = Job(file=colors, encoding="cp1252").colors(str(colors), read([("é", "b"), ("b", "c")]))
    assert table["site"].to_dict() == {"é": "Genève"}


def test_a_matrix_is_parsed_on_the_threads_that_were_given(monkeypatch):
    sizes = []

    def pool(size):
        sizes.append(size)
        return ThreadPoolExecutor(size)

    monkeypatch.setattr("geomlens.io.tables.number_rows.ThreadPoolExecutor", pool)
    text = "3\na 0 3 4\nb 3 0 5\nc 4 5 0\n"
    assert CliRunner().invoke(app, ["inspect", "-", "--threads", "1"], input=text).exit_code == 0
    assert set(sizes) == {1}
