"""A document as one HTML page, which needs no script and nothing from a network."""

from base64 import b64encode
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from itemgaps.report.document import Chart, Section
from itemgaps.report.fitting import on_paper
from itemgaps.report.text import fixed, signed


def environment(**settings: Any) -> Environment:
    """The templates. They tell blocks and cells apart by the filter `kind`."""
    made = Environment(
        loader=PackageLoader("itemgaps.report"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **settings,
    )
    made.filters |= {"kind": _kind, "fixed": fixed, "signed": signed}
    return made


def _kind(thing: object) -> str:
    return "str" if isinstance(thing, str) else type(thing).__name__


def _embedded(content: str | bytes) -> str:
    """An SVG or a PDF as an address."""
    if isinstance(content, str):
        return "data:image/svg+xml;base64," + b64encode(content.encode()).decode()
    return "data:application/pdf;base64," + b64encode(content).decode()


_HTML = environment(autoescape=True)
_HTML.filters["on_paper"] = on_paper


def to_html(
    document: Section, folder: str | None = None, for_latex: Section | None = None, home: str = ""
) -> str:
    """The page of a document, whose title is the page's and whose sections are its contents.

    `folder` is where `files.save_document` put the figures and tables, as seen from the page.
    Without it the page is self-contained. The tables of `for_latex` link to their files. `home` is
    the address of the main page, if this is another.
    """

    def files(chart: Chart) -> tuple[str, str]:
        if folder is None:
            return _embedded(chart.svg), _embedded(chart.draw_pdf())
        return address(f"figures/{chart.name}.svg"), address(f"figures/{chart.name}.pdf")

    def address(link: str) -> str:
        return link if link.startswith("#") else quote(str(PurePosixPath(folder or "", link)))

    return _HTML.get_template("page.html").render(
        document=document,
        files=files,
        embedded=_embedded,
        address=address,
        home=home,
        texs={table.name for table in for_latex.tables()} if for_latex else (),
        numbers={chart.name: number for number, chart in enumerate(document.charts(), 1)},
    )
