"""Users' ids in any script stay legible in a figure, where a missing glyph would be a box."""

import functools

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text


def make_legible(figure: Figure) -> None:
    """Take a missing character from an installed font, or else write its number, as `\\u7528`."""
    for text in figure.findobj(Text):
        written = text.get_text()
        if written.isascii():
            continue
        drawn = _characters(font_manager.findfont(text.get_fontproperties())) | {ord("\n")}
        fonts = {each: _font_with(each) for each in written if ord(each) not in drawn}
        others = sorted({font for font in fonts.values() if font})
        escapes = {ord(each): ascii(each)[1:-1] for each, font in fonts.items() if not font}
        text.set(fontfamily=[*text.get_fontfamily(), *others], text=written.translate(escapes))


@functools.cache
def _font_with(character: str) -> str | None:
    """Matplotlib's own further fonts are for formulas, but for the one that draws the boxes."""
    names = sorted({font.name for font in font_manager.fontManager.ttflist})
    for name in names:
        if not name.startswith(("Last Resort", ".LastResort", "cm")):
            regular = font_manager.findfont(font_manager.FontProperties(family=[name]))
            if ord(character) in _characters(regular):
                return name
    return None


@functools.cache
def _characters(font_file: str) -> frozenset[int]:
    return frozenset(font_manager.get_font(font_file).get_charmap())
