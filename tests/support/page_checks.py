"""What must hold on every page, measured in a browser."""

import re
from base64 import b64decode
from itertools import combinations
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

PHONE, PAPER = 390, 718  # px; the second is A4 within a browser's margins
_CODE = re.compile(r"`|\bitemgaps\.\w+|\w+\[\w[^]]*\]|(?<![\w./=-])[a-z]+_[a-z_]+(?![\w./])")
_LABELS = """texts => texts.map(text => {
    const box = text.getBoundingClientRect(), size = parseFloat(getComputedStyle(text).fontSize);
    const matrix = text.getScreenCTM(), scale = Math.hypot(matrix.a, matrix.b);
    return [text.textContent, size * scale, box.left, box.right, box.top, box.bottom];
})"""
_SCROLLED = """frames => frames.map(frame => {
    frame.scrollLeft = frame.scrollWidth;
    const edge = frame.getBoundingClientRect(), label = frame.querySelector('th[scope=row]');
    const box = label.getBoundingClientRect(), hint = getComputedStyle(frame, '::before');
    return [frame.scrollLeft > 0, parseFloat(hint.fontSize) > 0, box.left - edge.left, box.width];
})"""


def unfold(tab, width):
    tab.set_viewport_size({"width": width, "height": 800})
    tab.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    tab.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def _content(address):
    if address.startswith("data:"):
        return b64decode(address.partition(",")[2])
    return Path(url2pathname(urlsplit(address).path)).read_bytes()


def check_links(tab, elsewhere=()):
    """Every link leads to a file and an anchor. Those that hold a text in `elsewhere` need not."""
    names = tab.eval_on_selector_all("[id]", "parts => parts.map(part => part.id)")
    assert len(set(names)) == len(names)
    pairs = "links => links.map(a => [a.getAttribute('href'), a.href, a.textContent])"
    for written, address, text in tab.eval_on_selector_all("a", pairs):
        if written.startswith("#"):
            assert unquote(written[1:]) in names
        elif not any(part in written for part in elsewhere):
            content, anchor = _content(address), urlsplit(address).fragment
            assert content.startswith({"PDF": b"%PDF", "SVG": b"<svg"}.get(text, b""))
            assert not anchor or f'id="{anchor}"'.encode() in content
    for figure in tab.locator("figure.chart").all():
        assert figure.locator("a").all_text_contents() == ["SVG", "PDF"]
        alt = figure.locator("img").get_attribute("alt")
        assert len(alt) > 50 and alt not in figure.text_content()


def check_figures(tab):
    """On a phone, every label is at least 9 px high, whole, and clear of the others."""
    unfold(tab, PHONE)
    images = tab.eval_on_selector_all("img", "all => all.map(i => [i.src, i.width])")
    sheet = tab.context.browser.new_page()
    for address, width in images:
        style = f"<style>body {{ margin: 0 }} svg {{ width: {width}px; height: auto }}</style>"
        sheet.set_content(style + _content(address).decode())
        labels = [
            label for label in sheet.eval_on_selector_all("text", _LABELS) if label[0].strip()
        ]
        height = sheet.locator("svg").bounding_box()["height"]
        for text, size, left, right, top, bottom in labels:
            assert size >= 9 and "…" not in text, (text, size)
            assert min(left, top, width - right, height - bottom) > -1.5, (text, address[-40:])
        assert [(a[0], b[0]) for a, b in combinations(labels, 2) if _overlap(a, b)] == []
    sheet.close()


def _overlap(first, second):
    """By more than the white that a font keeps around its letters."""
    (_, _, *a), (_, _, *b) = first, second
    across, down = (min(a[k + 1], b[k + 1]) - max(a[k], b[k]) for k in (0, 2))
    return min(across, down) > 2.5


def check_tables(tab):
    """On a phone a table keeps its row labels and says if it scrolls. In print it has 8 pt."""
    unfold(tab, PHONE)
    assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE
    for scrolls, says, left, width in tab.eval_on_selector_all(".scroll:has(td)", _SCROLLED):
        assert scrolls == says
        assert abs(left) < 1 and (width < PHONE / 2 or not scrolls)
    tab.emulate_media(media="print")
    unfold(tab, PAPER)
    sizes = "parts => parts.map(part => parseFloat(getComputedStyle(part).fontSize))"
    assert min(tab.eval_on_selector_all("th, td, td *", sizes), default=11) >= 8 * 4 / 3 - 0.01
    # A browser would shrink a wider page, and its type with it.
    assert tab.evaluate("document.documentElement.scrollWidth") <= PAPER
    tab.emulate_media(media="screen")


def code_words(tab):
    """The backticks, module paths and names from code outside of commands."""
    text = tab.evaluate(
        """() => { const copy = document.body.cloneNode(true);
        copy.querySelectorAll('pre').forEach(part => part.remove());
        copy.querySelectorAll('img').forEach(image => image.replaceWith(image.alt));
        copy.querySelectorAll('th, td, dt').forEach(cell => cell.append(' '));
        return copy.textContent }"""
    )
    sources = tab.eval_on_selector_all("img", "all => all.map(image => image.src)")
    drawn = [re.findall(r">([^<>]+)</text>", _content(source).decode()) for source in sources]
    return sorted(set(_CODE.findall(" ".join([text, *map(" ".join, drawn)]))))


def check_page(tab, elsewhere=()):
    check_links(tab, elsewhere)
    check_figures(tab)
    check_tables(tab)
