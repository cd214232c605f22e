"""OpenDocument text and presentations. Its spreadsheets are in `sheets/`. See docs/formats.md."""
