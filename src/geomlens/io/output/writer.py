"""`write`: a graph, distances, points or a tree to a file."""

from pathlib import Path

from geomlens.core.data import Data, Distances, Graph, Points
from geomlens.core.errors import InputError, warned
from geomlens.distances.measurements import as_it_stands
from geomlens.distances.tree import Tree
from geomlens.io.formats.registry import WRITERS
from geomlens.io.output.atomic import Destination, Outputs
from geomlens.io.raw.files import suffix_of


def write(
    data: Data | Tree, path: Destination, *, raw_names: bool = False, strict_phylip: bool = False
) -> None:
    """Write an edge list, a labelled matrix, a table of points or a tree that `read` gets back.

    Names come back as text, and numbers exactly. An earlier file is replaced only once the new one
    is whole.

    Parameters
    ----------
    data
        A `Graph`, `Distances`, `Points` or `Tree`, as `read` returns them.
    path
        A tree is written as Newick text. Any other path ends in .csv, .tsv or .txt. Distances may
        also end in .phy (PHYLIP) or .npy, and points in .npy, which holds no names. Add .gz to
        compress the file.
    raw_names
        Whether to write every name as it is. By default, a name that a spreadsheet would run as a
        formula gets a leading apostrophe, with a warning.
    strict_phylip
        Whether to shorten the names in a .phy file to ten characters, as PHYLIP's own programs
        need. Names that would then be equal end in the number of their row.

    Raises
    ------
    InputError
        If the data does not fit the format of the ending, or the file cannot be written.
    """
    if not isinstance(data, Graph | Distances | Points | Tree):
        raise InputError(
            f"An object of type {type(data).__name__} cannot be written. Give a Graph, Distances, "
            "Points or Tree, as read returns them."
        )
    with Outputs(raw_names=raw_names, strict_phylip=strict_phylip) as outputs:
        add_data(outputs, data, path)
    for note in outputs.notes:
        warned(note)


def add_data(outputs: Outputs, data: Data | Tree, path: Destination) -> None:
    """Add a graph, distances, points or a tree, in the form that `read` gets back."""
    if isinstance(data, Tree):
        check_tree_ending(path)
        with outputs.open(path) as stream:
            stream.write(data.to_newick() + "\n")
        return
    check_data_ending(path)
    data = data if isinstance(data, Points) else as_it_stands(data)
    WRITERS[suffix_of(Path(path))](data, Path(path), outputs)


def check_data_ending(path: Destination) -> None:
    if suffix_of(Path(path)) not in WRITERS:
        raise InputError(
            f"{path}: data is written as .csv, .tsv or .txt, and a matrix also as .phy or .npy, "
            "with .gz added to compress it. Use one of these endings."
        )


def check_tree_ending(path: Destination) -> None:
    if suffix_of(Path(path)) in (".csv", ".tsv", ".npy"):
        raise InputError(f"{path}: trees are written as Newick text. Use the ending .nwk.")
