"""One look for every figure: each method keeps its name, colour and marker throughout."""

import functools
import io
import zlib
from collections.abc import Mapping
from math import ceil
from pathlib import Path
from typing import Any

import seaborn as sns
from matplotlib import font_manager, rc_context
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

from contrashift.explain.registry import built_in_method, split_name
from contrashift.report.names import method_label
from contrashift.storage import written_whole

Look = Mapping[str, Any]

CHANCE: Look = {"color": "black", "linestyle": "--", "linewidth": 0.9, "label": "Chance"}

# For users' own explainers, from Paul Tol's muted palette. The name alone picks the look.
_OWN_COLOURS = ("#44AA99", "#DDCC77", "#AA4499", "#CC6677", "#88CCEE")
_OWN_MARKERS = "8H"


def method_colour(method: str) -> str:
    """The colour of a method. NAME-liked has that of NAME, and NAME-lead a paler one."""
    colour = _colour_and_marker(method)[0]
    if split_name(method).lead:
        red, green, blue = ((part + 1) / 2 for part in to_rgb(colour))
        return to_hex((red, green, blue))
    return colour


def method_look(method: str, label: str | None = None) -> Look:
    colour = method_colour(method)
    return {
        "label": label or method_label(method),
        "color": colour,
        "marker": _colour_and_marker(method)[1],
        "markerfacecolor": "white" if split_name(method).liked else colour,
        "markeredgecolor": colour,
    }


def _colour_and_marker(method: str) -> tuple[str, str]:
    plain = split_name(method).plain
    number = zlib.crc32(plain.encode())
    own = _OWN_COLOURS[number % len(_OWN_COLOURS)], _OWN_MARKERS[number % len(_OWN_MARKERS)]
    if known := built_in_method(method):
        return known.colour or own[0], known.marker or own[1]
    return own


def legend_entries(figure: Figure) -> dict[str, Any]:
    """The handles of all panels by label, so that each label stands once."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    return entries


def with_legend(figure: Figure) -> Figure:
    """Add one legend under all panels."""
    if entries := legend_entries(figure):
        columns = min(len(entries), int(figure.get_figwidth() / 1.9))
        figure.set_figheight(figure.get_figheight() + 0.22 * ceil(len(entries) / columns))
        figure.legend(
            entries.values(),
            list(entries),
            loc="outside lower center",
            ncols=columns,
            frameon=False,
        )
    return figure


def use_style() -> None:
    # Without parse_math, a title with two dollar signs would be read as a formula.
    sns.set_theme(context="paper", style="whitegrid", rc={"text.parse_math": False})


def save_figure(figure: Figure, png: Path) -> None:
    """Write the PNG and a PDF beside it, undated so that the same tables give the same bytes."""
    make_legible(figure)
    figure.set_dpi(120)
    # Laying out is most of the cost, and each `savefig` would do it anew.
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)
    box = figure.get_tightbbox().padded(0.08)
    drawn = io.BytesIO()
    figure.savefig(drawn, format="png", dpi=figure.dpi, bbox_inches=box)
    with Image.open(drawn) as image, written_whole(png) as scratch:
        # With a palette the picture looks the same, at a third of the size.
        image.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(scratch, "PNG")
    # TrueType fonts, since many publishers refuse the Type 3 fonts that are matplotlib's default.
    with written_whole(png.with_suffix(".pdf")) as scratch, rc_context({"pdf.fonttype": 42}):
        figure.savefig(scratch, format="pdf", bbox_inches=box, metadata={"CreationDate": None})


def make_legible(figure: Figure) -> None:
    """Keep users' ids in any script from being drawn as boxes.

    A missing character is taken from an installed font, or else written as a number: `\\u7528`.
    """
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
    names = sorted({font.name for font in font_manager.fontManager.ttflist})
    for name in names:
        # These fonts are for formulas, or draw a box for every character.
        if not name.startswith(("Last Resort", ".LastResort", "cm")):
            regular = font_manager.findfont(font_manager.FontProperties(family=[name]))
            if ord(character) in _characters(regular):
                return name
    return None


@functools.cache
def _characters(font_file: str) -> frozenset[int]:
    return frozenset(font_manager.get_font(font_file).get_charmap())
