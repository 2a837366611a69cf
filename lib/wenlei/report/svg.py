"""SVG elements. Text is escaped here, so no chart handles markup from a user."""

from html import escape

FONTS = (
    "system-ui,-apple-system,'Segoe UI','PingFang SC','Microsoft YaHei',"
    "'Noto Sans CJK SC',sans-serif"
)
INK, MUTED, GRID = "#1c2430", "#5d6877", "#e3e7ec"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, RED, GREEN, PINK = "#0072b2", "#d55e00", "#009e73", "#cc79a7"


def element(name: str, inside: str = "", *, tip: str = "", **attributes: float | str) -> str:
    """`inside` is markup and `tip` is text shown on hover. `font_size` gives `font-size`."""
    pairs = "".join(
        f' {key.replace("_", "-")}="{escape(value) if isinstance(value, str) else round(value, 2)}"'
        for key, value in attributes.items()
    )
    inside = f"<title>{escape(tip)}</title>{inside}" if tip else inside
    return f"<{name}{pairs}>{inside}</{name}>" if inside else f"<{name}{pairs}/>"


def text(x: float, y: float, words: str, tip: str = "", **attributes: float | str) -> str:
    """Text centred vertically on `y`."""
    return element("text", escape(words), tip=tip, x=x, y=y, dy=".35em", **attributes)


def line(x1: float, y1: float, x2: float, y2: float, colour: str) -> str:
    return element("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=colour)


def moved(x: float, y: float, inside: str) -> str:
    return element("g", inside, transform=f"translate({x:g} {y:g})")


def picture(width: float, height: float, description: str, inside: str) -> str:
    """A whole image, valid both as a file and inside HTML."""
    return element(
        "svg",
        element("rect", width="100%", height="100%", fill="#fff") + inside,
        xmlns="http://www.w3.org/2000/svg",
        width=width,
        height=height,
        viewBox=f"0 0 {width:g} {height:g}",
        role="img",
        aria_label=description,
        font_family=FONTS,
        font_size=12,
        fill=INK,
    )
