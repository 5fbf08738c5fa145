import warnings
from concurrent.futures import ThreadPoolExecutor

from geomlens.io.raw.files import parsing


def test_a_parser_hides_only_its_own_warnings_and_only_while_it_runs():
    first, second = parsing("a", "GML"), parsing("b", "GML")
    with (
        warnings.catch_warnings(record=True) as seen,
        ThreadPoolExecutor(1) as one,
        ThreadPoolExecutor(1) as other,
    ):
        warnings.simplefilter("always")
        one.submit(first.__enter__).result()
        other.submit(second.__enter__).result()
        one.submit(warnings.warn, "inside").result()
        warnings.warn("beside", stacklevel=1)
        one.submit(first.__exit__, None, None, None).result()
        other.submit(second.__exit__, None, None, None).result()
        one.submit(warnings.warn, "after").result()
    assert [str(each.message) for each in seen] == ["beside", "after"]


def test_reading_leaves_the_filters_as_they_were(read_text):
    read_text("a,b\nb,c\n")
    with warnings.catch_warnings():
        warnings.resetwarnings()
        read_text("a,b\nb,c\n")
        assert warnings.filters == []
