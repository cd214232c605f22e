"""Ways to damage a file. Most of the damage is done inside a container, so that it reaches the parser."""

import io
import json
import random
import re
from contextlib import suppress
from copy import deepcopy

import olefile
from lxml import etree

from kb_assets.cleaning.signatures import OLE
from kb_assets_tests.cleaning.office.files import archive, compound, parts_of

ODD_TEXTS = [
    "",
    "0",
    "-1",
    "1.5",
    "9999999999",
    "9" * 5000,
    "nan",
    "1e999",
    "x",
    "²",
    "true",
    "#/",
    "../a",
    "%9",
]
ODD_VALUES = [None, True, 0, -1, 1.5, [], {}, [[]], {"a": {}}, "\ud800", *ODD_TEXTS]
ODD_BYTES = [b"\0", b"\xff", b"\x80", b"\xff\xff", b"\0\0\0\0", b"\xff\xff\xff\x7f", b"\xff\xff\xff\xff"]


def damaged(data: bytes, rng: random.Random) -> bytes:
    for _ in range(rng.choice([1, 1, 2, 4])):
        data = _once(data, rng)
    return data


def _once(data: bytes, rng: random.Random) -> bytes:
    if not data:
        return data
    if rng.random() < 0.9:
        with suppress(Exception):  # Earlier damage may have broken the structure.
            if data.startswith(b"PK"):
                return archive(_one_part(parts_of(data), rng))
            if data.startswith(OLE):
                return bytes(compound(_as_folders(_one_part(_streams(data), rng))))
            if data.lstrip().startswith(b"<"):
                return _xml(data, rng)
            if data.startswith(b"{"):
                return json.dumps(_json(json.loads(data), rng)).encode()
    return _binary(data, rng) if b"\0" in data else _text(data, rng)


def _one_part(parts: dict[str, bytes], rng: random.Random) -> dict[str, bytes]:
    # Themes, layouts and previews are large, and hardly read.
    weights = [0.02 if re.search("theme|Layout|humbnail|Summary|settings", name) else 1 for name in parts]
    [name] = rng.choices(
        list(parts), [weight * (len(parts[n]) + 1) ** 0.3 for n, weight in zip(parts, weights, strict=True)]
    )
    if rng.random() < 0.03:
        del parts[name]
    else:
        parts[name] = _once(parts[name], rng)
    return parts


def _streams(data: bytes) -> dict[str, bytes]:
    with olefile.OleFileIO(io.BytesIO(data)) as file:
        return {
            "/".join(path): file.openstream(path).read()
            for path in file.listdir()
            if "Summary" not in path[0]
        }


def _as_folders(streams: dict[str, bytes]) -> dict:
    root: dict = {}
    for path, data in streams.items():
        *folders, name = path.split("/")
        folder = root
        for step in folders:
            folder = folder.setdefault(step, {})
        folder[name] = data
    return root


def _xml(data: bytes, rng: random.Random) -> bytes:
    root = etree.fromstring(data)
    elements = list(root.iter(etree.Element))
    for element in rng.sample(elements, 1 + len(elements) // 100):
        other, choice = rng.choice(elements), rng.randrange(7)
        if choice < 2 and element.attrib:
            element.set(rng.choice(list(element.attrib)), rng.choice(ODD_TEXTS))
        elif choice == 2:
            element.attrib.clear()
        elif choice == 3:
            element.text = rng.choice(ODD_TEXTS)
        elif choice == 4:
            element.append(deepcopy(other))
        elif choice == 5:
            element.tag = other.tag
        elif (parent := element.getparent()) is not None:
            parent.remove(element)
    return etree.tostring(root)


def _json(value: object, rng: random.Random) -> object:
    if not isinstance(value, dict | list) or not value or rng.random() < 0.1:
        return (
            _text(value.encode(), rng).decode()
            if isinstance(value, str) and rng.random() < 0.7
            else rng.choice(ODD_VALUES)
        )
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.05:
        del value[key]
    else:
        value[key] = _json(value[key], rng)
    return value


def _binary(data: bytes, rng: random.Random) -> bytes:
    if rng.random() < 0.05:
        return data[: rng.randrange(len(data))]
    changed = bytearray(data)
    for _ in range(1 + min(len(data) // 2000, 8)):
        # Much of these files is padding, so the place is next to a byte that is in use.
        used = next((at for at in rng.choices(range(len(data)), k=20) if data[at]), 0)
        at, new = max(used + rng.randint(-2, 2), 0), rng.choice([*ODD_BYTES, *[rng.randbytes(1)] * 7])
        changed[at : at + len(new)] = new
    return bytes(changed)


def _text(data: bytes, rng: random.Random) -> bytes:
    tokens = re.findall(rb"[A-Za-z]+|[0-9]+|.", data, re.DOTALL)
    at, start = rng.randrange(len(tokens)), rng.randrange(len(tokens))
    piece = tokens[start : start + rng.randint(1, 8)]
    numbers = [index for index, token in enumerate(tokens) if token.isdigit()]
    match rng.randrange(7):
        case 0:
            del tokens[at : at + len(piece)]
        case 1:
            tokens[at:at] = piece
        case 2:
            tokens[at:at] = piece * rng.choice([10, 300, 3000])
        case 3:
            del tokens[at:]
        case 4:
            tokens[at] = rng.choice([*ODD_BYTES, *(text.encode() for text in ODD_TEXTS)])
        case _:
            tokens[rng.choice(numbers or [at])] = rng.choice(ODD_TEXTS).encode()
    return b"".join(tokens)
