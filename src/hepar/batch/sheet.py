"""The contact sheet: one page with every scan's preview, the doubtful ones first."""

import os
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path
from urllib.parse import quote

from hepar.batch.job import Row
from hepar.batch.records import Place
from hepar.findings import FLAGS
from hepar.io.atomic import atomic_write

_SECTIONS = {"review": "To review", "no_liver": "No liver found", "failed": "Failed", "ok": "OK"}
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Contact sheet</title>
<style>
body { margin: 1.5rem; background: #111; color: #eee; font: 15px/1.4 system-ui, sans-serif }
a { color: #8cf }
nav a { margin-right: 1.5rem }
section div { display: grid; gap: 1rem;
  grid-template-columns: repeat(auto-fill, minmax(min(100%, 34rem), 1fr)) }
figure { margin: 0; padding: .6rem; background: #222; border-left: 4px solid #fb3;
  overflow-wrap: anywhere; break-inside: avoid }
#ok figure { border-color: #4a7 }
#failed figure { border-color: #f66 }
img { display: block; width: 100%; height: 200px; object-fit: contain; background: #000 }
p { margin: .3rem 0 0 }
</style>
<h1>Contact sheet</h1>
<p>Automatic outlines by hepar. For research use; not a medical device.</p>
"""


def write_contact_sheet(path: Path, rows: Sequence[Row], places: Sequence[Place]) -> None:
    """Write the page for `rows`. It links to their thumbnails, which load as they come in view."""
    groups: dict[str, list[str]] = {status: [] for status in _SECTIONS}
    for row, place in sorted(zip(rows, places, strict=True), key=lambda pair: _rank(pair[0])):
        groups[row["status"]].append(_card(row, place))
    with atomic_write(path) as stream:
        stream.writelines(text.encode(errors="replace") for text in _page(groups))


def _rank(row: Row) -> tuple[bool, int]:
    flags = row["flags"] or ()
    return "low_confidence" not in flags, -len(flags)


def _page(groups: dict[str, list[str]]) -> Iterator[str]:
    titles = {key: f"{_SECTIONS[key]} ({len(cards)})" for key, cards in groups.items() if cards}
    links = "".join(f'<a href="#{status}">{title}</a>' for status, title in titles.items())
    yield f"{_HEAD}<nav><p>{links}</p></nav>\n"
    for status, title in titles.items():
        yield f'<section id="{status}"><h2>{title}</h2><div>\n'
        yield from groups[status]
        yield "</div></section>\n"


def _card(row: Row, place: Place) -> str:
    name = escape(row["scan"])
    if row["status"] == "failed":
        return f"<figure><b>{name}</b><p>{escape(row['error'])}</p></figure>\n"
    picture = _link(place.thumbnail.relative_to(place.folder).as_posix())
    if row["mask"]:
        name = f'<a href="{_link(row["mask"])}">{name}</a>'
    facts = [] if row["status"] == "no_liver" else [_measures(row)]
    facts += [f"{flag}: {FLAGS.get(flag, '')}" for flag in row["flags"]]
    notes = "".join(f"<p>{escape(fact)}</p>" for fact in facts)
    return (
        f'<figure><img loading="lazy" src="{picture}" alt="Preview of {escape(row["scan"])}">'
        f"<figcaption><p><b>{name}</b></p>{notes}</figcaption></figure>\n"
    )


def _measures(row: Row) -> str:
    bound = "at least " if "cut_off" in row["flags"] else ""
    mean = "" if row["mean_hu"] is None else f", mean {row['mean_hu']:.0f} HU"
    return f"{bound}{row['volume_ml']:.0f} mL{mean}"


def _link(relative: str) -> str:
    return f"./{quote(os.fsencode(relative))}"
