import json
import os

import pytest
import yaml

from kb_assets.model.errors import ItemError, Skip
from kb_assets.model.limits import MAX_ITEM_BYTES
from kb_assets_tests.cleaning.files import accounted, body, cleaned, dropped
from kb_assets_tests.standins.site import Site

HEAD = "openapi: 3.1.0\ninfo: {title: Depot, version: 1.10}\n"
API = (
    HEAD
    + """security: [{key: []}]
paths:
  /crates/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    put:
      summary: Replace a crate
      description: Needs the *café* role.
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/Crate"}}
          application/xml: {schema: {$ref: "#/components/schemas/Crate"}}
      responses:
        "204": {description: Done}
    delete: {deprecated: true, security: []}
components:
  parameters:
    id: {name: id, in: path, required: true, schema: {type: integer, minimum: 1}}
  schemas:
    Thing:
      required: [country]
      properties:
        country: {type: string, enum: [NO, SE], description: Where it is.}
    Crate:
      allOf:
        - $ref: "#/components/schemas/Thing"
        - properties:
            inside: {type: array, items: {$ref: "#/components/schemas/Crate"}}
            size: {properties: {width: {type: number, format: float}}}
"""
)
PARAMETERS = (
    "**Parameters**\n\n| Name | In | Type | Required | Description |\n| --- | --- | --- | --- | --- |\n"
    "| `id` | path | integer | yes | Minimum: 1. |"
)


def test_each_operation_is_a_section_with_its_parameters_and_resolved_schemas():
    assert body(API, "api.yaml").partition("\n\n## Schema")[0] == (
        "Version: 1.10\n\n## PUT /crates/{id}: Replace a crate\n\nNeeds the *café* role.\n\n"
        f"Authentication: key\n\n{PARAMETERS}\n\n**Request body (required)**\n\n"
        "Type: Crate as application/json, application/xml\n\n"
        "| Field | Type | Required | Description |\n| --- | --- | --- | --- |\n"
        "| `country` | string | yes | Where it is. One of: NO, SE. |\n"
        "| `inside` | array of Crate | no |  |\n| `size` | object | no |  |\n"
        "| `size.width` | number (float) | no |  |\n\n**Response 204**\n\nDone\n\n"
        f"## DELETE /crates/{{id}}\n\n**Deprecated.**\n\nAuthentication: none\n\n{PARAMETERS}"
    )


def test_a_description_is_kept_though_a_field_has_its_own_and_one_that_is_not_read_is_reported():
    schemas = '{A: {properties: {b: {$ref: "#/components/schemas/B", description: Own.}}}, B: {description: Shared.}}'
    content = f"{HEAD}components: {{schemas: {schemas}, links: {{next: {{description: Never followed.}}}}}}"
    assert body(content, "api.yaml").endswith("| Own. |\n\n## Schema: B\n\nShared.")
    assert dropped(content, "api.yaml") == [("unexplained", "Never followed.")]


def test_json_reads_as_yaml_does():
    assert body(json.dumps(yaml.load(API, yaml.BaseLoader)), "api.json") == body(API, "api.yml")


def test_version_2_has_its_body_among_the_parameters():
    text = body(
        'swagger: "2.0"\ninfo: {title: Depot}\npaths: {/a: {post: {parameters: [{name: n, in: query, type: string},'
        ' {name: b, in: body, schema: {$ref: "#/definitions/B"}}]}}}\ndefinitions: {B: {properties: {kg: {}}}}',
        "api.yaml",
    )
    assert "| `n` | query | string | no |" in text
    assert "**Request body**\n\nType: B\n\n| Field |" in text


def test_a_reference_to_another_file_is_named_and_a_circle_of_references_ends():
    paths = 'paths: {/a: {get: {summary: List, responses: {"200": {$ref: "shared.yaml#/Ok"}, "404": {$ref: "#/x-a"}}}}}'
    _, account = accounted(f'{HEAD}{paths}\nx-a: {{$ref: "#/x-b"}}\nx-b: {{$ref: "#/x-a"}}', "api.yaml")
    assert [part.name for part in account.unread] == ["shared.yaml#/Ok"]


def test_schemas_that_multiply_are_each_shown_without_filling_the_document():
    schemas = {
        f"S{n}": {"properties": {f"f{n}_{k}": {"$ref": f"#/components/schemas/S{n + 1}"} for k in range(9)}}
        for n in range(30)
    }
    text = body(f"{HEAD}components: {json.dumps({'schemas': schemas})}", "api.yaml")
    assert all(f"f{n}_8`" in text for n in range(30))
    assert len(text) < 300_000


def aliases(levels):
    lines = (f"x-{n}: &a{n} {{allOf: [{', '.join([f'*a{n - 1}'] * 9)}]}}" for n in range(1, levels))
    return "\n".join([f"{HEAD}x-0: &a0 {{}}", *lines, f"components: {{schemas: {{A: *a{levels - 1}}}}}"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            f"{HEAD}paths:\n  /a: [secret\n",
            r"^is not valid YAML or JSON on line 5; correct it, or exclude it$",
        ),
        (f"{HEAD}paths: " + "[" * 150 + "]" * 150, "over 100 deep"),
        (aliases(15), "once its references are followed"),
    ],
    ids=["broken", "deep", "aliases"],
)
def test_a_description_that_cannot_be_read_fails_with_its_cause(content, cause, monkeypatch):
    monkeypatch.setattr("kb_assets.cleaning.openapi.schemas.MAX_STEPS", 5000)
    with pytest.raises(ItemError, match=cause):
        cleaned(content, "api.yaml")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("broken.json", '{"password": "x'),
        ("package.json", '{"dependencies": {"swagger": "2.0.1"}}'),
        ("values.yaml", "docs:\n  openapi: 3.0.0\n  info: {{ .Values }}\n  paths: ["),
        ("wrapped.json", '{"token": "x", "spec": {"openapi": "3.0.0", "info": {"title": "a"}, "paths": {}}}'),
        ("ambiguous.yaml", "jméno: Dvořák".encode("cp1250")),
    ],
)
def test_other_json_and_yaml_is_skipped(name, content):
    with pytest.raises(Skip, match="unsupported type"):
        cleaned(content, name)


def test_other_json_and_yaml_is_neither_stored_nor_a_failure(project):
    project.write_all(
        "docs", {"api.yaml": API, "settings.json": '{"password": "walrus-42"}', "huge.json": ""}
    )
    os.truncate(project.root / "docs/huge.json", MAX_ITEM_BYTES + 1)
    project.configure({"docs": {"type": "files", "path": "docs"}})
    counts = project.refresh()["documents"]
    assert (counts["added"], counts["skipped"], counts["failed"]) == (1, 2, 0)
    captures = [path.read_bytes() for path in (project.root / ".kb").rglob("captures/*/*")]
    assert captures == [API.encode()]


def test_a_site_gives_its_description_and_its_other_json_is_downloaded_once(project):
    links = '<a href="api.yaml">API</a> <a href="data.json">data</a>'
    home = f"<h1>Depot</h1><p>The depot stores crates, and lends them to each of our shops. {links}</p>"
    with Site({"/index.html": home, "/api.yaml": API, "/data.json": '{"password": "walrus-42"}'}) as site:
        project.configure({"docs": {"type": "website", "url": site.url}})
        project.refresh()
        project.refresh()
    assert "Replace a crate" in project.text()
    assert "If-None-Match" in [r for r in site.requests if r.path == "/data.json"][-1].headers
