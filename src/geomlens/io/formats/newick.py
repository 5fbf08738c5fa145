"""Newick text in and out, at any depth.

The libraries that read it either recurse or forget which labels were quoted, and the quotes are
what tells a point named 95 from a support value.
"""

import math
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from geomlens.core.errors import Ambiguity, Choice, InputError, Question
from geomlens.core.names import fresh_names
from geomlens.core.options import reading_option
from geomlens.core.wording import counted
from geomlens.distances.tree import Tree
from geomlens.distances.tree_paths import NO_PARENT
from geomlens.io.interpret.columns import refuse_columns
from geomlens.io.interpret.options import Options
from geomlens.io.raw.files import File, text_of
from geomlens.io.raw.sizes import refuse_unreadable
from geomlens.io.tables.cells import is_number, shown, to_number

ENDINGS = ".nwk .newick .tre .tree .treefile .contree .dnd .nhx"

_TOKEN = re.compile(
    r"""\s*(?:\[[^\]]*\]
    | (?P<quoted>'(?:[^']++|'')*+')
    | (?P<bare>[^()\[\]':;,\s][^()\[\]:;,\n]*)
    | (?P<mark>\S))""",
    re.VERBOSE,
)
# An edge list of tuples, such as "(0, 1) (0, 2)", starts the same way but has no semicolon.
_LOOKS_LIKE = re.compile(rb"\s*(\[[^\]]*\]\s*)*+\(")
_QUOTE = "'"
# Other readers turn an underscore into a space, unless it is quoted.
_PLAIN = re.compile(r"[A-Za-z0-9.\-]+")


def is_newick(file: File, content: bytes) -> bool:
    return bool(_LOOKS_LIKE.match(content)) and content[-4096:].rstrip().endswith(b";")


@dataclass
class _Nodes:
    """The nodes in the order of the text, with their labels as typed."""

    parents: list[int] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    lengths: list[float] = field(default_factory=list)
    #: Whether every length is typed as geomlens types it, with all of its digits.
    has_our_lengths: bool = True

    def add(self, parent: int) -> int:
        self.parents.append(parent)
        self.labels.append("")
        self.lengths.append(math.nan)
        return len(self.parents) - 1


def from_newick_file(file: File, options: Options) -> Tree:
    return from_newick(text_of(file, options.encoding).decode(), file.where, options)


def from_newick(
    text: str, where: str, options: Options, translation: Mapping[str, str] | None = None
) -> Tree:
    """The one tree in the text. A `translation` gives the names that the tips' labels stand for."""
    refuse_unreadable(len(text) + 220 * (text.count("(") + text.count(",")), where)
    nodes = _parse(text, where)
    if len(nodes.parents) == 1:
        raise InputError(
            f"{where} holds no Newick tree, such as (a:1,b:2); Check {reading_option('format')}."
        )
    if translation:
        for tip in set(range(len(nodes.parents))) - set(nodes.parents):
            if name := translation.get(nodes.labels[tip].strip(_QUOTE)):
                nodes.labels[tip] = _label(name, inner=False)
    return _tree_of(nodes, where, options)


def from_scikit_bio_tree(root: Any, options: Options) -> Tree:
    """A TreeNode, read as the Newick text that it came from would be."""
    nodes = _Nodes()
    numbers: dict[int, int] = {}
    for node in root.preorder():
        numbers[id(node)] = number = nodes.add(
            NO_PARENT if node is root else numbers[id(node.parent)]
        )
        name = "" if node.name is None else str(node.name)
        nodes.labels[number] = _label(name, inner=False) if name.startswith(_QUOTE) else name
        nodes.lengths[number] = math.nan if node.length is None else float(node.length)
    if np.isinf(nodes.lengths).any():
        raise InputError("The TreeNode has an infinite branch length. Correct it.")
    return _tree_of(nodes, "The TreeNode", options)


def _tree_of(nodes: _Nodes, where: str, options: Options) -> Tree:
    """`key` says which labels are points: "tips", "all", or by default the tips.

    In a tree that geomlens wrote, the names on inner nodes are points too.
    """
    refuse_columns(where, options)
    if options.weights in ("similarity", "complement"):
        raise InputError(
            f"{where}: a tree's values are lengths. Leave out {reading_option('weights')}."
        )
    hops, key = options.weights == "ignore", options.key
    if key not in (None, "tips", "all"):
        raise InputError(
            f"{where}: for a tree, {reading_option('key')} is tips or all, not {shown(key)}."
        )
    parents = np.array(nodes.parents, np.int32)
    is_inner = np.isin(np.arange(len(parents)), parents)
    labels, label_notes = _point_labels(nodes, is_inner.tolist(), key, where)
    names = [label[1:-1].replace("''", "'") if label[:1] == _QUOTE else label for label in labels]
    if unnamed := [tip for tip in np.flatnonzero(~is_inner).tolist() if not names[tip]]:
        for tip, name in zip(unnamed, fresh_names("tip", len(unnamed), names), strict=True):
            names[tip] = name
        found = counted(len(unnamed), "tip")
        label_notes.append(f"Numbered {found} without a name, from {shown(names[unnamed[0]])} on.")
    is_point = np.array([bool(name) for name in names])
    name, count = Counter(filter(None, names)).most_common(1)[0]
    if count > 1:
        tips = sum(each == name and not inner for each, inner in zip(names, is_inner, strict=True))
        raise Ambiguity(
            f"{where}: {count:,} {'tips' if tips == count else 'nodes'} are named {shown(name)}.",
            [Choice({"key": "tips"}, "to read only the tips")],
            fix="Rename all but one.",
        )
    lengths, length_notes = _lengths(nodes, where, hops)
    order = np.argsort(~is_point, kind="stable")
    number = np.append(np.argsort(order), NO_PARENT).astype(np.int32)
    return Tree(
        names=tuple(filter(None, names)),
        parents=number[parents[order]],
        lengths=np.array(lengths)[order],
        notes=(*label_notes, *length_notes),
    )


def _parse(text: str, where: str) -> _Nodes:
    nodes = _Nodes()
    node = nodes.add(NO_PARENT)
    # What the present node has had so far: nothing, children, a label, a colon or a length.
    state = "nothing"

    def refuse(token: re.Match[str], problem: str) -> InputError:
        at = token.start(token.lastgroup or 0)
        # The reader puts a newline before the first line.
        line, column = text.count("\n", 0, at), at - text.rfind("\n", 0, at)
        return InputError(f"{where}, line {line:,}, character {column:,}: {problem}")

    for token in _TOKEN.finditer(text.rstrip()):
        if token.lastgroup is None:
            continue
        word, parent = token[token.lastgroup].strip(), nodes.parents[node]
        if state == "ended":
            raise refuse(token, "more follows the tree's semicolon. Save one tree to a file.")
        if state == "colon":
            if not is_number(word) or not math.isfinite(to_number(word, ".")):
                raise refuse(token, f"{shown(word)} is not a branch length. Correct it.")
            nodes.lengths[node], state = to_number(word, "."), "length"
            nodes.has_our_lengths &= word == repr(nodes.lengths[node])
        elif token.lastgroup != "mark" and state in ("nothing", "children"):
            nodes.labels[node], state = word, "label"
        elif word == ":" and state != "length":
            state = "colon"
        elif (word == "(" and state == "nothing") or (word == "," and parent != NO_PARENT):
            node, state = nodes.add(node if word == "(" else parent), "nothing"
        elif word == ")" and parent != NO_PARENT:
            node, state = parent, "children"
        elif word == ";" and parent == NO_PARENT:
            state = "ended"
        else:
            raise refuse(
                token,
                f"{shown(word)} cannot stand here in a Newick tree. Check that brackets and quotes "
                "are closed, and put single quotes around a name that holds any of ( ) [ ] : ; ,",
            )
    if nodes.parents[node] != NO_PARENT or state == "colon":
        raise InputError(f"{where}: the tree is cut off before its last bracket. Save it again.")
    return nodes


def _point_labels(
    nodes: _Nodes, is_inner: list[bool], key: str | None, where: str
) -> tuple[list[str], list[str]]:
    """The labels that name points, with the others blank, and notes."""
    labels = nodes.labels
    inner = [label for label, inside in zip(labels, is_inner, strict=True) if label and inside]
    # geomlens quotes every point that it writes there. Other programs name clades, or give support.
    has_lengths = not any(map(math.isnan, nodes.lengths[1:])) and math.isnan(nodes.lengths[0])
    is_ours = has_lengths and nodes.has_our_lengths and all(text[0] == _QUOTE for text in inner)
    tips = is_inner.count(False)
    takes_all = key == "all" or (key is None and (is_ours or tips == 1))
    # A tree that branches at every inner node has fewer of them than tips.
    if key is None and not takes_all and sum(not is_number(label) for label in inner) > tips:
        ways = {"tips": "if they name clades", "all": "if they are points"}
        raise Question(f"{where} has more names on its inner nodes than it has tips.", "key", ways)
    notes = []
    if inner and key is None:
        found = f"the labels of {counted(len(inner), 'inner node')}"
        notes.append(
            f"Took {found} as points; {reading_option('key', 'tips')} reads only the tips."
            if takes_all
            else f"Skipped {found}, such as {shown(inner[0].strip(_QUOTE))}, as names of clades or "
            f"support values; {reading_option('key', 'all')} reads them as points."
        )
    pairs = zip(labels, is_inner, strict=True)
    return [label if takes_all or not inside else "" for label, inside in pairs], notes


def _lengths(nodes: _Nodes, where: str, hops: bool) -> tuple[list[float], list[str]]:
    lengths = np.array(nodes.lengths[1:])
    missing = np.isnan(lengths)
    if hops or missing.all():
        note = "The tree has no branch lengths, so every edge counts as 1."
        return [0.0] + [1.0] * len(lengths), [] if hops else [note]
    notes = []
    # Programs that root a tree on a branch may give its whole length to one side.
    at_root = missing & (np.array(nodes.parents[1:]) == 0)
    is_inner = 1 + int(at_root.argmax()) in nodes.parents
    if at_root.sum() == 1 and (is_inner or len(lengths) > nodes.parents.count(0)):
        notes.append("A branch at the root has no length, and counts as zero.")
        lengths[at_root], missing = 0.0, missing & ~at_root
    if missing.any():
        label = nodes.labels[1 + int(missing.argmax())]
        raise Ambiguity(
            f"{where}: the branch to {shown(label) if label else 'an inner node'} has no length, "
            "where others have.",
            [Choice({"weights": "ignore"}, "to count edges")],
            fix="Add it.",
        )
    if negative := int((lengths < 0).sum()):
        count = counted(negative, "negative branch length")
        notes.append(f"Kept {count}; the lowest is {lengths.min():g}.")
    return [0.0, *lengths.tolist()], notes


def newick_of(tree: Tree) -> str:
    children: list[list[int]] = [[] for _ in range(len(tree.parents) + 1)]
    for node, parent in enumerate(tree.parents.tolist()):
        children[parent].append(node)
    (root,) = children.pop()
    names = [str(name) for name in tree.names]
    if len(set(names) - {""}) < len(names):
        raise InputError("The tree cannot be written: as text, a name is blank or repeated.")
    labels = [_label(name, bool(children[node])) for node, name in enumerate(names)]
    labels += [""] * (len(children) - len(labels))
    lengths = tree.lengths.tolist()
    parts = []
    waiting: list[int | str] = [root]
    while waiting:
        item = waiting.pop()
        if isinstance(item, str):
            parts.append(item)
            continue
        ending = labels[item] + (";" if item == root else f":{lengths[item]!r}")
        if not children[item]:
            parts.append(ending)
            continue
        parts.append("(")
        waiting.append(f"){ending}")
        for child in reversed(children[item]):
            waiting += [child, ","]
        waiting.pop()
    return "".join(parts)


def _label(name: str, inner: bool) -> str:
    if _PLAIN.fullmatch(name) and not inner:
        return name
    return "'{}'".format(name.replace("'", "''"))
