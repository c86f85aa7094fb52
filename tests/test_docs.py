"""The generated pages can be rewritten."""

from docs.build_reference import PAGE, page


def test_the_reference_page_is_current():
    assert PAGE.read_text(encoding="utf-8") == page(), "Run: python -m docs.build_reference"
