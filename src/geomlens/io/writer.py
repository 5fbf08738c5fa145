"""`write`: a graph, distances or points to a file."""

from geomlens.core.data import Data, Distances, Graph, Points
from geomlens.core.errors import InputError, warned
from geomlens.io.staging import Destination, Outputs


def write(data: Data, path: Destination, *, raw_names: bool = False) -> None:
    """Write an edge list, a labelled matrix or a table of points that `read` gets back exactly.

    The path ends in .csv, .tsv or .txt, with .gz added to compress it. An earlier file is replaced
    only once the new one is whole. A name that a spreadsheet would run as a formula gets a leading
    apostrophe, with a warning, unless `raw_names` is set. Names come back as text.
    """
    if not isinstance(data, Graph | Distances | Points):
        raise InputError(
            f"An object of type {type(data).__name__} cannot be written. Give a Graph, Distances "
            "or Points, as read returns them."
        )
    with Outputs(raw_names=raw_names) as outputs:
        outputs.data(data, path)
    for note in outputs.notes:
        warned(note)
