"""A page of sections, with its style, that opens offline."""

from collections.abc import Sequence
from pathlib import Path

from diffcar.io.html.markup import Child, Html, tag

# Even if some text did get through as markup, it could neither run nor fetch anything.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_METAS = (
    tag("meta", charset="utf-8"),
    tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
    tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
)

Section = tuple[str, Child]


def document(title: str, tally: str, notes: Sequence[str], sections: Sequence[Section]) -> str:
    style = Path(__file__).with_name("report.css").read_text(encoding="utf-8")
    head = (
        *_METAS,
        tag("title", title),
        tag("style", Html(style)),
    )
    places = {name: name.lower().replace(" ", "-") for name, _ in sections}
    body = (
        tag("h1", title),
        tag("p", tally, class_="tally"),
        tag("p", " ".join(notes)),
        tag("nav", (tag("a", name, href=f"#{place}") for name, place in places.items())),
        (tag("section", tag("h2", name), parts, id=places[name]) for name, parts in sections),
    )
    text = f"<!doctype html>\n{tag('html', tag('head', head), tag('body', body), lang='en')}\n"
    # A file's name may hold bytes that are no text.
    return text.encode(errors="replace").decode()


def is_document(text: str) -> bool:
    opening = f'<!doctype html>\n<html lang="en"><head>{"".join(_METAS)}<title>'
    return text.startswith(opening) and '<p class="tally">' in text


def charts(each: Child) -> Html:
    return tag("div", each, class_="charts")
