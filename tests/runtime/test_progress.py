import os
import sys

import pytest
from rich.live import Live

from geomlens.runtime import progress
from geomlens.runtime.run import Run

HIDE_CURSOR = "\x1b[?25l"


@pytest.fixture(autouse=True)
def terminal(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", -1)


def test_one_run_draws_bars_and_those_beside_it_write_lines(capsys):
    stream = sys.stderr
    with Run(progress=True) as first, Run(progress=True) as second:
        for name, run in (("First", first), ("Second [b]", second)):
            with run.task(name) as update:
                update(0.5)
    shown = capsys.readouterr().err
    assert shown.count(HIDE_CURSOR) == 1
    assert "Second [b]: 50%\n" in shown and "First: 50%" not in shown
    assert sys.stderr is stream


def test_a_run_that_fails_leaves_the_bars_to_the_next(capsys):
    with pytest.raises(KeyboardInterrupt), Run(progress=True):
        raise KeyboardInterrupt
    with Run(progress=True):
        pass
    assert capsys.readouterr().err.count(HIDE_CURSOR) == 2


def test_ctrl_c_while_the_bars_start_gives_standard_error_back(monkeypatch):
    def interrupt(live):
        monkeypatch.setattr(Live, "refresh", refresh)
        raise KeyboardInterrupt

    stream, refresh = sys.stderr, Live.refresh
    monkeypatch.setattr(Live, "refresh", interrupt)
    with pytest.raises(KeyboardInterrupt), Run(progress=True):
        pass
    assert sys.stderr is stream and not progress._terminal.locked()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_forked_child_does_not_write_through_the_bars():
    stream = sys.stderr
    with Run(progress=True):
        assert sys.stderr is not stream
        if (child := os.fork()) == 0:
            os._exit(int(sys.stderr is not stream))
    assert os.waitpid(child, 0)[1] == 0
