import pytest


@pytest.fixture
def printed(page):
    """Prints HTML to a PDF in real Chromium."""

    def print_html(html, **options):
        page.set_content(f"<meta charset=utf-8>{html}")
        return page.pdf(print_background=True, **options)

    return print_html
