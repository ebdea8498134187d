"""HTML for a notebook's output cell."""

from html import escape

from nircli.errors import cut_short

_MOST_LINES, _MOST_LINE_LENGTH = 400, 300
# Tells MathJax 2 and 3 not to read a name with dollar signs as a formula.
_NO_MATHS = "tex2jax_ignore mathjax_ignore"


def framed_page(page: str, text: str) -> str:
    """Return a whole page in a frame, which keeps its styles and ids apart from the notebook's.

    An untrusted notebook drops frames and styles. It then shows `text`.
    """
    # The attribute is in single quotes, since the page has many double ones.
    source = escape(page, quote=False).replace("'", "&#39;")
    style = "display:block;width:100%;height:720px;max-height:720px;border:0;border-radius:8px"
    return (
        "<div><style>.nircli-frame + pre { display: none !important; }</style>"
        f"""<iframe class="nircli-frame" title="nir" style="{style}" srcdoc='{source}'></iframe>"""
        f"{plain_text(text)}</div>"
    )


def plain_text(text: str, remark: str = "") -> str:
    """Return the start of a text, and then a remark."""
    lines = [line[:_MOST_LINE_LENGTH] for line in cut_short(text.split("\n"), _MOST_LINES)]
    if remark:
        lines += ["", remark]
    content = escape("\n".join(lines))
    return f'<pre class="{_NO_MATHS}">{content}</pre>'
