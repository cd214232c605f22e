"""Keeps a site's folder in step with the atoms, touching only files that it wrote."""

import os
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import PositiveInt

from kb_assets.model.atoms import Atom
from kb_assets.model.errors import KbError
from kb_assets.model.settings import ProjectPath
from kb_assets.publishers.base import Progress, Publication, Publisher, delivered
from kb_assets.publishers.hugo import files
from kb_assets.publishers.hugo.built import BuiltSite

_PAGES = "content/atoms"


class Hugo(Publisher):
    path: ProjectPath
    commit: bool = False
    feed_size: PositiveInt = 500

    @property
    def destination(self) -> str:
        return "site"  # Pages that are missing are written whatever the ledger says.

    def written_folders(self) -> list[Path]:
        own = [(self.path / name).resolve() for name in (_PAGES, "public", "layouts")]
        with suppress(KbError):  # Publishing reports a configuration that cannot be read.
            own += BuiltSite(self.path).folders
        # A site may be built into the folder that holds it, beside other things.
        return [folder for folder in own if not self.path.resolve().is_relative_to(folder)]

    def publish(self, publication: Publication) -> Iterator[Progress]:
        owner = f"{publication.knowledge_base}/{publication.edition}"
        pages = {f"{_PAGES}/{atom.slug}.md": atom for atom in publication.atoms.values()}
        present = {path.relative_to(self.path).as_posix() for path in (self.path / _PAGES).glob("*.md")}
        # Ownership is in the file, so a page is removed even if the ledger has forgotten it.
        stale = [name for name in present - pages.keys() if self._is_ours(name, owner)]
        for name in stale:
            (self.path / name).unlink()
        # With a dot, since Hugo fails the build of a theme that uses data files if it finds a CSV among them.
        feed = f"data/feeds/.{owner.replace('/', '-')}.csv"
        self._write(feed, files.feed(publication.atoms.values(), self.feed_size))
        starter = {} if self._is_a_site() else files.STARTER
        for name, text in (*starter.items(), files.SHORTCODE):
            if not (self.path / name).exists():
                self._write(name, text)
        changed = {atom.id for atom in publication.changed}
        due = {name: atom for name, atom in pages.items() if atom.id in changed or name not in present}
        foreign = [name for name in due if name in present and not self._is_ours(name, owner)]
        removed = [*stale, *(delivery.handle for delivery in publication.removed.values())]
        self._clean_built_site(removed, {name: due[name] for name in (due.keys() & present) - set(foreign)})
        for name in due.keys() - set(foreign):
            self._write(name, files.page(due[name], publication.body(due[name]), owner))
        if self.commit:
            gone = [name for name in removed if not (self.path / name).exists()]
            _commit(
                self.path, [*gone, *(pages.keys() - set(foreign)), feed, files.SHORTCODE[0], *starter], owner
            )
        written = {
            id: each
            for name, atom in due.items()
            if name not in foreign
            for id, each in delivered(atom, name).items()
        }
        yield dict.fromkeys(publication.removed) | written
        if foreign:
            raise KbError(
                f"{self.path / foreign[0]} was not written by this publisher, and was left alone. Move it."
            )

    def _clean_built_site(self, removed: Iterable[str], rewritten: Mapping[str, Atom]) -> None:
        built = BuiltSite(self.path)
        slugs = built.slugs() | {Path(name).stem for name in removed}
        written = {path.stem for path in (self.path / _PAGES).glob("*")}
        built.remove_pages(slugs - written)
        dropped = {}
        for name, atom in rewritten.items():
            before = files.tags_in((self.path / name).read_text(encoding="utf-8", errors="replace"))
            dropped[atom.slug] = set(before) - set(files.tags(atom))
        built.remove_from_tags(dropped)

    def _is_a_site(self) -> bool:
        return any(path.name.partition(".")[0] in ("config", "hugo") for path in self.path.iterdir())

    def _is_ours(self, name: str, owner: str) -> bool:
        if not (self.path / name).is_file():
            return False
        with (self.path / name).open(encoding="utf-8", errors="replace") as stream:
            return stream.read(len(files.marker(owner))) == files.marker(owner)

    def _write(self, name: str, text: str) -> None:
        path, data = self.path / name, text.encode()
        if not path.is_file() or path.read_bytes() != data:
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = path.with_name(f".{path.name}.partial")
            partial.write_bytes(data)
            partial.replace(path)


def _commit(site: Path, names: Sequence[str], owner: str) -> None:
    """Our files alone, whatever else is staged."""

    def git(*arguments: str, paths: Sequence[str] = ()) -> str:
        command, listed = ["git", "--literal-pathspecs", *arguments], "".join(f"{path}\0" for path in paths)
        try:
            return os.fsdecode(
                subprocess.run(
                    command, cwd=site, input=os.fsencode(listed), capture_output=True, check=True
                ).stdout
            )
        except FileNotFoundError:
            raise KbError(
                "The pages were written, but git is not installed. Install it, or remove `commit`."
            ) from None
        except subprocess.CalledProcessError as error:
            cause = os.fsdecode(error.stderr).strip().splitlines()[-1:]
            raise KbError(
                f"The pages were written, but git could not commit them in {site}: {''.join(cause)}"
            ) from None

    git("update-index", "--add", "--remove", "-z", "--stdin", paths=names)
    if staged := set(
        git("diff", "--cached", "--name-only", "--no-renames", "--relative", "-z").split("\0")
    ) & set(names):
        options = ("--quiet", "--only", "--pathspec-from-file=-", "--pathspec-file-nul")
        git("commit", *options, "-m", f"Publish the atoms of {owner}", paths=sorted(staged))
