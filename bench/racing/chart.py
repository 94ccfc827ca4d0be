"""The results as an SVG chart: a bar for each NiFi, from Sluice's figure to its own, on a logarithmic scale."""

import math
from html import escape

from .metrics import rounded, show
from .results import Results
from .tables import ENGINES, ROWS, Row

# Middle tones and no background, since a page's theme need not be the one that a media query would see.
_INK = "#747c87"
_SLUICE = "#1f8f6b"
_COLOURS = {"shipped": "#9aa3ae", "tuned": "#3b82d6"}

_WIDTH = 880
_LEFT, _RIGHT = 270, 760  # of the axis
_TOP = 78
_ROW_HEIGHT = 42
_BAR_HEIGHT = 14


def as_svg(results: Results) -> str | None:
    """None until a scenario has run on both Sluice and NiFi."""
    bars = {row: ratios for row in ROWS if row.is_charted and (ratios := _ratios(results, row))}
    if not bars:
        return None
    powers = [math.log10(ratio) for ratios in bars.values() for ratio in ratios.values()]
    low, high = min(0, math.floor(min(powers))), max(1, math.ceil(max(powers)))
    bottom = _TOP + _ROW_HEIGHT * len(bars)

    def place(ratio: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * (math.log10(ratio) - low) / (high - low)

    sides = [side for side in _COLOURS if any(side in ratios for ratios in bars.values())]
    parts = _heading(sides)
    for power in range(low, high + 1):
        x = place(10.0**power)
        stroke = f'stroke="{_INK}" stroke-opacity="0.25"' if power else f'stroke="{_SLUICE}" stroke-width="2"'
        parts += [f'<path d="M{x:.1f} {_TOP - 6}V{bottom}" {stroke}/>',
                  _text(x, bottom + 18, f"{10**power:,}×" if power else "Sluice", _INK if power else _SLUICE, "middle")]
    for number, (row, ratios) in enumerate(bars.items()):
        top = _TOP + _ROW_HEIGHT * number
        parts += [_text(_LEFT - 12, top + 12, row.label, anchor="end", weight=600),
                  _text(_LEFT - 12, top + 28, f"Sluice: {_figure(results, row, 'sluice')}", _SLUICE, "end")]
        for side, ratio in ratios.items():
            y = top + (_BAR_HEIGHT + 2) * sides.index(side)
            start, end = sorted((place(1), place(ratio)))
            parts += [_box(start, y, end - start, _COLOURS[side]),
                      _text(end + 6, y + 12, f"{rounded(ratio)}× ({_figure(results, row, side)})",
                            _COLOURS[side] if side == "tuned" else _INK)]
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{bottom + 30}" '
        f'viewBox="0 0 {_WIDTH} {bottom + 30}" role="img" font-family="Helvetica, Arial, sans-serif" font-size="13">',
        "<title>Sluice against Apache NiFi</title>", *parts, "</svg>", ""])


def _ratios(results: Results, row: Row) -> dict[str, float]:
    return {side: ratio for side in _COLOURS if (ratio := results.ratio(row.scenario, side, "sluice", row.metric))}


def _figure(results: Results, row: Row, side: str) -> str:
    return show(row.metric, results.median(row.scenario, side, row.metric) or math.nan)


def _heading(sides: list[str]) -> list[str]:
    parts = [_text(_LEFT, 22, "NiFi's time or memory, in multiples of Sluice's (logarithmic)", weight=600, size=16)]
    for number, side in enumerate(sides):
        x = _LEFT + 150 * number
        parts += [_box(x, 38, _BAR_HEIGHT, _COLOURS[side]), _text(x + _BAR_HEIGHT + 6, 50, ENGINES[side])]
    return parts


def _box(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{_BAR_HEIGHT}" fill="{colour}"/>'


def _text(x: float, y: float, words: str, colour: str = _INK, anchor: str = "start", weight: int = 400,
          size: int = 13) -> str:
    return (f'<text x="{x:.1f}" y="{y}" fill="{colour}" text-anchor="{anchor}" font-weight="{weight}" '
            f'font-size="{size}">{escape(words, quote=False)}</text>')
