import json
import zipfile

import pytest

from kb_assets.sources.slack import export
from kb_assets_tests.project import CHECKOUT

SAMPLE = CHECKOUT.parent / "shared/services/specs/slack/export-2016-masked.zip"
CHANNELS = [{"id": "C1", "name": "support"}]


def settings(*channels, **more):
    return {"type": "slack", "export": "export.zip", "channels": list(channels)} | more


def write(harness, files):
    path = harness.project.root / "export.zip"
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content if isinstance(content, str) else json.dumps(content))
    return path


def test_an_export_gives_the_documents_and_readers_that_the_api_gives(slack, harness):
    slack.channel("security", private=True, members=["U2"])
    ts = slack.post("security", "<@U1>, is the key rotated?", days_ago=9)
    slack.post("security", "Yes.", thread=ts, user="U1", days_ago=2)
    slack.post("support", "Lunch is here.")
    slack.post("random", "Not allowed.")
    by_api = harness.configure(slack.settings("security", "support")).sync()
    slack.export(harness.project.root / "export.zip", folder="Example export/")
    synced = harness.configure(
        settings("security", "support", workspace_url="https://example.slack.com/")
    ).sync()
    assert synced.counts == {"unchanged": 2}
    assert (synced.documents, synced.readers) == (by_api.documents, by_api.readers)
    assert harness.sync().downloads == 0


def test_a_later_export_neither_deletes_nor_shortens_earlier_threads(slack, harness):
    slack.post("support", "An old remark.", days_ago=50)
    slack.post(
        "support", "A late answer.", thread=slack.post("support", "An old question.", days_ago=40), days_ago=9
    )
    mistake = slack.post("support", "A mistake.", days_ago=5)
    slack.export(harness.project.root / "export.zip")
    harness.configure(settings("support")).sync()
    slack.visible_days = 30
    slack.delete("support", mistake)
    slack.export(harness.project.root / "export.zip")
    assert harness.sync().counts == {"removed": 1, "unchanged": 2}


def test_records_of_edits_and_deletions_are_applied(harness):
    said = [
        {"ts": f"1700000000.00000{n}", "user": "U1", "text": text}
        for n, text in enumerate(["Port 80", "Oops"])
    ]
    later = [
        {"subtype": "message_changed", "ts": "1700090000.000001", "message": said[0] | {"text": "Port 443"}},
        {"subtype": "message_deleted", "ts": "1700090000.000002", "deleted_ts": said[1]["ts"]},
    ]
    write(
        harness,
        {"channels.json": CHANNELS, "support/2023-11-15.json": later, "support/2023-11-14.json": said},
    )
    synced = harness.configure(settings("support")).sync()
    assert synced.text == "#support: Port 443\nU1 (2023-11-14 22:13 UTC): Port 443"


def test_a_later_export_s_records_change_the_earlier_messages_that_they_name_and_no_others(harness):
    def said(n, text, **more):
        return {"ts": f"{1_700_000_000 + 60 * n}.000100", "user": "U1", "text": text} | more

    def later(n, **record):
        return {"ts": f"{1_710_000_000 + n}.000100", "user": "U1"} | record

    opening = said(0, "Which port do we use?")
    edited, withdrawn = (
        said(n, text, thread_ts=opening["ts"]) for n, text in [(1, "Port 80."), (2, "Try hunter2.")]
    )
    remarks = [said(10 + n, f"Remark {n}.") for n in range(8)]
    project = harness.project
    project.configure({"chat": settings("support")}, embedder={"type": "hashing"})
    write(
        harness,
        {"channels.json": CHANNELS, "support/2023-11-14.json": [opening, edited, withdrawn, *remarks]},
    )
    project.refresh()

    records = [
        later(0, subtype="message_changed", original_ts=edited["ts"], text="Port 443."),
        later(1, subtype="message_deleted", original_ts=withdrawn["ts"]),
        later(2, subtype="message_deleted", deleted_ts=remarks[3]["ts"]),
        later(3, text="That worked.", thread_ts=remarks[5]["ts"]),
    ]
    write(harness, {"channels.json": CHANNELS, "support/2024-03-09.json": records})
    assert project.refresh().counts() == {"updated": 2, "removed": 1, "unchanged": 6}
    text = project.text()
    assert [
        each for each in ("Which port", "Port 443.", "Remark 5.", "That worked.") if each not in text
    ] == []
    assert [each for each in ("Port 80.", "hunter2", "Remark 3.") if each in text] == []
    assert project.refresh().counts() == {"unchanged": 8}


def test_a_folder_name_in_utf_8_is_found_though_the_zip_does_not_say_so(harness):
    day = [{"ts": "1700000000.000001", "text": "Bonjour"}]
    path = write(harness, {"channels.json": [{"id": "C1", "name": "café"}], "cafXX/2023-11-14.json": day})
    path.write_bytes(path.read_bytes().replace(b"cafXX", "café".encode()))
    assert "#café: Bonjour" in harness.configure(settings("café")).sync().text


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (None, "cannot be opened (No such file"),
        ({"notes.txt": "x"}, "has no channels.json"),
        ({"channels.json": [], "dms.json": CHANNELS}, "#support is not in the export"),
        (
            {"channels.json": CHANNELS, "support/2023-11-14.json": "[{"},
            "support/2023-11-14.json, that cannot be read",
        ),
        (
            {"channels.json": CHANNELS, "support/2023-11-14.json": [{"ts": "soon"}]},
            "message in support/2023-11-14",
        ),
        ({"channels.json": CHANNELS, "support/2023-11-14.json": " " * 2000}, "MB, the limit"),
        (
            {"channels.json": CHANNELS, **{f"support/2023-11-1{n}.json": " " * 900 for n in range(4)}},
            "one channel",
        ),
        ({f"{n}.json": "" for n in range(11)}, "files, the limit"),
    ],
)
def test_a_bad_export_is_refused_with_its_cause(harness, monkeypatch, files, message):
    for limit, value in {"MAX_FILES": 10, "MAX_FILE_BYTES": 1000, "MAX_CHANNEL_BYTES": 3000}.items():
        monkeypatch.setattr(export, limit, value)
    if files:
        write(harness, files)
    assert message in harness.configure(settings("support")).sync().problem


@pytest.mark.skipif(not SAMPLE.exists(), reason="the sample export is not here")
def test_a_real_export_is_read_as_it_is(harness):
    with zipfile.ZipFile(SAMPLE) as archive:
        messages = [m for name in archive.namelist() if "/20" in name for m in json.loads(archive.read(name))]
    said = [message for message in messages if message.get("subtype") not in ("channel_join", "bot_add")]
    synced = harness.configure(settings("channel-1", "channel-2", export=str(SAMPLE))).sync()
    assert synced.counts == {"added": len(said)}
    assert "<@U" not in synced.text
