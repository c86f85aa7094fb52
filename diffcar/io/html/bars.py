"""Bars that fit in a row of a table, as SVG."""

from diffcar.io.html.markup import Child, Html, tag

WIDTH, HEIGHT = 380, 18
MIDDLE = HEIGHT / 2


def bar(*marks: Child, style: str = "bar") -> Html:
    track = tag("path", d=f"M0 {MIDDLE}H{WIDTH}", class_="rule")
    return tag("svg", track, marks, viewBox=f"0 0 {WIDTH} {HEIGHT}", class_=style)


def span(start: float, end: float, style: str) -> Html:
    return tag("rect", x=start, y=2, width=max(end - start, 2), height=HEIGHT - 4, class_=style)
