"""Reads the small text files that people write by hand: kb.yaml, .env and questions."""

from pathlib import Path

from kb_assets.model.errors import ConfigError, ItemError
from kb_assets.model.items import Capture
from kb_assets.model.media import TEXT
from kb_assets.support.decoding import UNKNOWN_ENCODING, AmbiguousEncodingError, decode

_MAX_BYTES = 20_000_000


def read_user_file(path: Path) -> str:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise ConfigError(f"{path} is over the limit of {_MAX_BYTES // 10**6} MB. Is it the right file?")
        return decode(Capture(path.read_bytes(), TEXT))
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except AmbiguousEncodingError as error:
        raise ConfigError(f"{path} {UNKNOWN_ENCODING}.") from error
    except ItemError as error:
        raise ConfigError(f"{path} is not a text file. Save it as UTF-8 text.") from error
