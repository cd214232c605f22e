"""Finds the folders that the settings name."""

from kb_assets.model.errors import RefusedError
from kb_assets.sources.graph.client import Graph, Shape, segment

# Graph knows these by their English names in a mailbox of any language.
_WELL_KNOWN = ("inbox", "sentitems", "archive", "deleteditems", "junkemail")


class _Folder(Shape, frozen=True):
    id: str
    display_name: str


class NoFolderError(RefusedError):
    """The mailbox shows no folder at a path: it is misspelt, renamed or deleted."""


def find_folder(graph: Graph, mailbox: str, path: str) -> str:
    """The id of the folder at a path such as Inbox/Customers."""
    id, children = "", f"{mailbox}/mailFolders"
    for name in map(str.strip, path.strip("/ ").split("/")):
        folders = graph.collection(children, {"$select": "id,displayName", "$top": 250}, of=_Folder)
        found = next((each for each in folders if each.display_name.casefold() == name.casefold()), None)
        if found is None and not id and (known := name.replace(" ", "").lower()) in _WELL_KNOWN:
            found = graph.find(f"{children}/{known}", shape=_Folder)
        if found is None:
            beside = ", ".join(each.display_name for each in folders) or "none"
            raise NoFolderError(
                f"The mailbox has no folder `{path}`. The folders in the place of `{name}`: {beside}."
            )
        id, children = found.id, f"{mailbox}/mailFolders/{segment(found.id)}/childFolders"
    return id
