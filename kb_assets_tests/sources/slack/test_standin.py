"""The stand-in agrees with Slack's specification, and with the fields that its SDK has recorded."""

import json

import pytest

from kb_assets.support.api import Api
from kb_assets_tests.project import CHECKOUT
from kb_assets_tests.standins.shapes import foreign_fields
from kb_assets_tests.standins.slack import PARAMETERS, TOKEN

SPECS = CHECKOUT.parent / "shared/services/specs/slack"
pytestmark = pytest.mark.skipif(not SPECS.exists(), reason="Slack's specification is not here")


def test_it_takes_only_the_specified_parameters():
    paths = json.loads((SPECS / "web-api-subset.openapi2.json").read_text())["paths"]
    for method, taken in PARAMETERS.items():
        documented_later = {"team_id"} if method.endswith(".list") else set()
        assert taken - documented_later <= {
            parameter["name"] for parameter in paths[f"/{method}"]["get"]["parameters"]
        }


def test_it_answers_with_recorded_fields_only(slack):
    ts = slack.post("support", "A question.")
    slack.edit("support", slack.post("support", "An answer.", thread=ts), "A better answer.")
    given = {"channel": slack.channels["support"].id, "ts": ts, "user": "U1"}
    api = Api("Slack", f"{slack.url}/api", {"Authorization": f"Bearer {TOKEN}"}, fix="")
    with api.client:
        for method in PARAMETERS.keys() - {"users.list"}:
            answer = api.get(f"/{method}", {key: given.get(key) for key in PARAMETERS[method]}, shape=dict)
            assert answer["ok"]
            assert (
                foreign_fields(answer, json.loads((SPECS / f"field-samples/{method}.json").read_text())) == []
            )
