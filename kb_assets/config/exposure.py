"""Refuses configurations that would show restricted content to the wrong people."""

from collections.abc import Mapping, Sequence
from itertools import permutations

from kb_assets.config.project import Edition, SourceConfig
from kb_assets.model.readers import PUBLIC
from kb_assets.support.yaml_tree import Location, YamlTree


def refuse_exposure(editions: Sequence[Edition], tree: YamlTree) -> None:
    _refuse_nesting(editions, tree)
    for edition in editions:
        if edition.audience == "external":
            _refuse_restricted(edition.sources, tree, ("knowledge_bases", edition.knowledge_base, "sources"))


def _refuse_nesting(editions: Sequence[Edition], tree: YamlTree) -> None:
    """The overlaps that show before anything is listed. A refresh finds the others by their items."""
    sources = [(each.knowledge_base, source) for each in editions for source in each.sources.values()]
    for (base, outer), (inner_base, inner) in permutations(sources, 2):
        is_wider = not inner.settings.readers.covers(outer.settings.readers)
        if is_wider and (pattern := outer.settings.overlap_with(inner.settings)):
            where = "" if inner_base == base else f" in {inner_base}"
            raise tree.error(
                ("knowledge_bases", base, "sources", outer.name),
                f"`{outer.name}` would show the files of `{inner.name}`{where} to people outside its groups. "
                f'Add `exclude: ["{pattern}"]` to `{outer.name}`.',
            )


def _refuse_restricted(sources: Mapping[str, SourceConfig], tree: YamlTree, at: Location) -> None:
    for name, source in sources.items():
        if source.restricted is None and (
            source.settings.has_permissions or source.settings.readers != PUBLIC
        ):
            raise tree.error(
                (*at, name),
                f"the audience is external, and `{name}` can hold restricted content. Add `restricted: skip` to "
                "index only what is public in it, or `restricted: trim` if every client filters on `groupIds`.",
            )
