"""The order of the modules inside our packages, which import-linter leaves, and what must stay unloaded."""

import subprocess
import sys
from graphlib import CycleError, TopologicalSorter

import grimp
import pytest

NOT_FOR_AN_IDLE_REFRESH = {
    "lancedb",
    "pyarrow",
    "numpy",
    "onnxruntime",
    "tokenizers",
    "huggingface_hub.file_download",
    "langchain_text_splitters",
    "selectolax",
    "markdown_it",
    "httpx",
    "azure",
    "celery",
    "psycopg",
    "psycopg2",
    "kb_assets.cleaning.html.tree",
    "kb_assets.sources.git.settings",
}


def test_no_modules_import_each_other_even_inside_functions_or_for_types():
    graph = grimp.build_graph("kb_assets", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "kb_assets.sources.git.source" in imports["kb_assets.sources.git"]  # Inside a function.
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        pytest.fail(
            f"These imports form a circle: {' -> '.join(reversed(error.args[1]))}. If it is between a source "
            "and its settings, keep the keys in settings.py and `open` in __init__.py, as sources/git does."
        )


def test_importing_the_package_loads_no_library_until_a_dagster_class_is_asked_for():
    script = (
        "import sys, kb_assets.testing; assert not {'dagster', 'pydantic', 'pytest'} & sys.modules.keys(); "
        "assert set(kb_assets.__all__) <= set(dir(kb_assets))"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_refresh_with_no_change_loads_no_model_converter_or_service_client(project):
    project.write("docs/parking.html", "<main><h1>Parking</h1><p>Visitors park behind the depot.</p></main>")
    project.write("docs/lunch.md", "# Lunch\n\nThe canteen opens at noon.")
    project.configure()
    project.refresh()
    result = project.run("refresh", "--json", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert result.counts() == {"unchanged": 2}
    imported = {line.rpartition("| ")[2].strip() for line in result.stderr.splitlines()}
    assert "dagster" in imported
    assert not imported & NOT_FOR_AN_IDLE_REFRESH
