"""The kept copy answers for all of its copies."""

from kb_assets_tests.project import FILES
from kb_assets_tests.scope.corpora import article


def test_a_file_in_two_sources_is_found_in_either(project):
    for name in "ab":
        project.write(f"{name}/pay.md", article("pay"))
    project.configure({name: FILES | {"path": name} for name in "ab"}, embedder={"type": "hashing"})
    project.refresh()
    assert project.kb("search", "--json", "--source", "b", "pay")["source"] == "a"
    assert project.status()["sources"][0]["inferred"] == []
