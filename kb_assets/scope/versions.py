"""Finds version trees: folders side by side that hold versions of the same pages."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from kb_assets.model.inferences import Inference
from kb_assets.model.snapshots import Cleaned
from kb_assets.scope import labels
from kb_assets.scope.evidence import Evidence, Tree, evidence_for

_INDEX = re.compile(r"(?<=/)(?:_?index|readme)\.\w+$", re.I)
_YEAR = re.compile(r"/(?:19|20)\d\d/(?:\d\d?/)?$")
_FAMILIES_TRIED = 3

Family = tuple[Tree, ...]
"""The versions of one set of pages, the one that a reader should get first."""


class Page(NamedTuple):
    cleaned: Cleaned
    declared: tuple[str, ...] = ()
    """The versions that its source names in kb.yaml."""


class Place(NamedTuple):
    family: Family
    tree: Tree
    path: str
    """Within the tree, and so the same for each version of a page."""
    evidence: Evidence


def places(
    documents: Mapping[str, Page], expected_in: Callable[[str], bool] = lambda parent: False
) -> dict[str, Place]:
    """By URL, for the documents that are in a version tree.

    `expected_in` tells whether kb.yaml says, without naming them, that a folder holds version folders.
    """
    keys = {url: without_index(url) for url in documents}
    declared = {keys[url]: page.declared for url, page in documents.items()}
    pages = {keys[url]: documents[url].cleaned for url in sorted(documents)}
    ordered = sorted(pages)
    found: dict[str, Place] = {}
    for parent, trees in sorted(_candidates(ordered, declared).items()):
        for evidences in _families(parent, trees, pages, ordered, expected=expected_in(parent)):
            family = tuple(evidences)
            for tree, evidence in evidences.items():
                for path in tree.paths:
                    found.setdefault(tree.folder + path, Place(family, tree, path, evidence))
                # Some servers give a folder's own page no final slash.
                if tree.folder[:-1] in pages and not tree.is_unversioned:
                    found[tree.folder[:-1]] = Place(family, tree, "", evidence)
    return {url: found[key] for url, key in keys.items() if key in found}


def latest_of(trees: Collection[Tree]) -> list[Tree]:
    """Of a family's trees, in its order: the unversioned one, else the aliases, else the first."""
    first = next(iter(trees))
    aliases = [tree for tree in trees if tree.label in labels.ALIASES]
    return aliases if aliases and not first.is_unversioned else [first]


def inferences(documents: Iterable[tuple[str, Place, bool]]) -> list[Inference]:
    """One for each version folder, from each document's source, its place, and whether it is left out."""
    counts: Counter[tuple[str, Tree]] = Counter()
    left_out: Counter[tuple[str, Tree]] = Counter()
    examples: dict[tuple[str, Tree], Place] = {}
    for source, place, is_left_out in documents:
        counts[source, place.tree] += 1
        left_out[source, place.tree] += is_left_out
        examples[source, place.tree] = place

    def newest_first(key: tuple[str, Tree]) -> tuple[str, str, int]:
        source, tree = key
        family = examples[key].family
        return source, family[0].folder, family.index(tree)

    return [
        Inference(
            "version",
            tree.label,
            source,
            tree.folder,
            examples[source, tree].evidence.value,
            counts[source, tree],
            left_out[source, tree],
        )
        for source, tree in sorted(counts, key=newest_first)
    ]


def without_index(address: str) -> str:
    return _INDEX.sub("", address)


def is_named(label: str, names: Collection[str]) -> bool:
    return any(labels.is_same(label, name) for name in names)


def _candidates(keys: list[str], declared: Mapping[str, tuple[str, ...]]) -> dict[str, list[Tree]]:
    """The folders whose names could be a version's, by the folder that holds them."""
    paths: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    named = set()
    for key in keys:
        for parent, name in _labelled_folders(key[: key.partition("?")[0].rfind("/") + 1], declared[key]):
            paths[parent, name].append(key[len(parent) + len(name) + 1 :])
            if name.lower() not in labels.ALIASES and is_named(name, declared[key]):
                named.add((parent, name))
    trees = defaultdict(list)
    for (parent, name), own in paths.items():
        trees[parent].append(Tree(f"{parent}{name}/", name.lower(), own, (parent, name) in named))
    return trees


@lru_cache(maxsize=64)
def _labelled_folders(folder: str, named: tuple[str, ...]) -> list[tuple[str, str]]:
    return [
        (folder[: match.start()], match[0])
        for match in re.finditer(r"(?<=[^/]/)[^/]+", folder)
        if (labels.is_label(name := match[0].lower()) or name in named)
        and not _YEAR.search(folder[: match.start()])
    ]


def _families(
    parent: str, trees: list[Tree], pages: Mapping[str, Cleaned], ordered: list[str], *, expected: bool
) -> Iterator[dict[Tree, Evidence]]:
    """Sorts the folders under one parent into families, each with the evidence for each of its trees."""
    trees = sorted(trees, key=lambda tree: (labels.rank(tree.label), tree.folder), reverse=True)
    beside = Tree(parent, labels.LATEST, ())
    of_beside = [beside]
    families: list[list[Tree]] = []
    evidences: dict[Tree, Evidence] = {}
    for tree in trees:
        for family in (of_beside, *families[-_FAMILIES_TRIED:]):
            if evidence := evidence_for(tree, family, pages, expected=expected):
                family.append(tree)
                evidences[tree] = evidence
                break
        else:
            families.append([tree])
    if older := of_beside[1:]:
        yield {_unversioned(parent, trees, ordered): evidences[older[0]]} | {t: evidences[t] for t in older}
    is_any_declared = any(tree.is_declared for tree in trees)
    for newest, *older in families:
        if older:
            yield {newest: evidences[older[0]]} | {tree: evidences[tree] for tree in older}
        elif newest.is_declared or (is_any_declared and labels.is_explicit(newest.label)):
            yield {newest: Evidence.DECLARED}


def _unversioned(parent: str, trees: list[Tree], ordered: list[str]) -> Tree:
    """Less the folders that no version has, such as a blog: those belong to every version."""
    under = (ordered[at] for at in range(bisect_left(ordered, parent), len(ordered)))
    paths = (key[len(parent) :] for key in takewhile(lambda key: key.startswith(parent), under))
    folders = {path.partition("/")[0] for tree in trees for path in tree.paths}
    versioned = {tree.folder[len(parent) : -1] for tree in trees}

    def belongs(path: str) -> bool:
        folder, _, rest = path.partition("/")
        return folder not in versioned and (not rest or folder in folders)

    return Tree(parent, labels.LATEST, list(filter(belongs, paths)))
