"""The halves in which UTF-16, and the escapes of JSON, YAML and JavaScript, write a character such as an emoji."""


def joined_surrogates(text: str) -> str:
    """Make one character of each pair of halves, and `�` of a half alone, which UTF-8 cannot hold."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
