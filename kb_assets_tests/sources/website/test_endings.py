import pytest

from kb_assets.model import media
from kb_assets.model.items import Capture
from kb_assets.sources.website.endings import Ending, ending_of


@pytest.mark.parametrize(
    ("media_type", "data", "ending"),
    [
        (media.HTML, b"<p>Whole</p></BODY ></html>\n<!-- cached -->", Ending.CLOSED),
        (media.HTML, b"<div><p>Careless</body><script>late()</script>", Ending.CLOSED),
        (media.HTML, b"<ul><li>One<li>Two</ul><script>'<div>'</script><p>The end.", Ending.PLAUSIBLE),
        (media.HTML, b"<h1>Keys</h1><p>Rotate a key from the con", Ending.ABRUPT),
        (media.HTML, b"<head></head><body><p>The first of two.</p>", Ending.ABRUPT),
        (media.HTML, b"<main><p>The first of two.</p>", Ending.OPEN),
        (media.HTML, b'<p>See <a href="/ke', Ending.BROKEN),
        (media.HTML, b"<p>Words.<script>write('</html>')", Ending.BROKEN),
        (media.PDF, b"%PDF-1.7\n1 0 obj", Ending.BROKEN),
        (media.PDF, b"%PDF-1.7\nstartxref\n9\n%%EOF\n", Ending.CLOSED),
        (media.DOCX, b"PK\x03\x04 the first of its parts", Ending.BROKEN),
        (media.CSV, b"plan,price\nteam,2", Ending.ABRUPT),
    ],
)
def test_an_ending_is_judged_by_its_format(media_type, data, ending):
    assert ending_of(Capture(data, media_type)) == ending
