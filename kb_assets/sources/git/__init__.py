"""A branch, a tag or a commit of a Git repository. See docs/sources/git.md."""

from kb_assets.sources.git.settings import GitSettings

__all__ = ["GitSettings"]
