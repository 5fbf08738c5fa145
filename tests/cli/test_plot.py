import html
from pathlib import Path

import pytest

RING = "source,target,length\na,b,1\nb,c,1\nc,d,1\nd,e,1\ne,a,9\n"


@pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")
@pytest.mark.parametrize(
    ("words", "title"),
    [
        ("repair --p 2.0", "The changes"),
        ("diagnose --seed 3", "Fits by dimension"),
        ("embed --space E2 --color sides.csv", "Color: side"),
        ("embed --via tree", "The tree"),
        ("tree --no-refit", "The tree"),
        ("curvature --method forman", "Forman curvature of the edges"),
        ("nearest-hyperbolic --delta 0.1", "convergence"),
        ("cluster --jaccard", "Members"),
    ],
)
def test_plot_writes_the_figures_and_the_call(geomlens, words, title):
    Path("ring.csv").write_text(RING)
    Path("sides.csv").write_text("name,side\na,x\nb,x\nc,y\nd,y\ne,y\n")
    command, *flags = words.split()
    assert "Wrote p.html" in geomlens(command, "ring.csv", *flags, "--plot", "p.html").stderr
    page = html.unescape(Path("p.html").read_text(encoding="utf-8"))
    assert title in page and " ".join(["geomlens", command, "ring.csv", *flags, "--plot"]) in page


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("tree --plot p.png", ".html"),
        ("tree --plot p.html -o p.html", "two outputs"),
        ("analyze --plot p.html", "No such option"),
        ("analyze --color height", "neither a file nor a text column"),
        ("embed --color height", "needs --plot"),
    ],
)
def test_figures_that_cannot_be_made_are_refused_before_the_work(geomlens, words, message):
    Path("ring.csv").write_text(RING)
    command, *flags = words.split()
    assert message in geomlens(command, "ring.csv", *flags, status=2).stderr
    assert [path.name for path in Path().iterdir()] == ["ring.csv"]


def test_an_output_may_not_replace_the_colors(geomlens):
    Path("ring.csv").write_text(RING)
    Path("sides.csv").write_text("name,side\na,x\n")
    words = ["embed", "ring.csv", "--plot", "p.html", "--color", "sides.csv", "-o", "sides.csv"]
    assert "is an input" in geomlens(*words, status=2).stderr


@pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")
@pytest.mark.parametrize(
    ("words", "kept", "page"),
    [
        ("audit -o clean.csv --plot p.html --quiet", "clean.csv", "p.html"),
        ("analyze -o out", "out/coordinates.csv", "out/report.html"),
    ],
)
def test_a_page_that_fails_does_not_cost_the_result(geomlens, monkeypatch, words, kept, page):
    Path("ring.csv").write_text(RING)
    Path(page).parent.mkdir(exist_ok=True)
    Path(page).write_text("An earlier page")
    monkeypatch.setattr("geomlens.report.document.page_of", lambda *_: [][0])
    command, *flags = words.split()
    run = geomlens(command, "ring.csv", *flags)
    assert "could not be drawn (IndexError" in run.stderr
    assert len(Path(kept).read_text().splitlines()) == 6
    assert run.stdout.strip() in html.unescape(Path(page).read_text(encoding="utf-8"))


@pytest.mark.filterwarnings("ignore::geomlens.GeomlensWarning")
def test_a_coordinate_can_give_the_colors_and_stays_a_coordinate(geomlens):
    rows = "".join(f"{k % 5}.5,{k // 5}.25,{k * k % 7}.1\n" for k in range(20))
    Path("points.csv").write_text(f"east,north,depth\n{rows}")
    words = ["embed", "points.csv", "--space", "E2", "-o"]
    said = geomlens(*words, "colored.csv", "--color", "depth", "--plot", "p.html").stderr
    geomlens(*words, "plain.csv")
    assert "stays one of the coordinates" in said
    assert "Color: depth" in html.unescape(Path("p.html").read_text(encoding="utf-8"))
    assert Path("colored.csv").read_text() == Path("plain.csv").read_text()
