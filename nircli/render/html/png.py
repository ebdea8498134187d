"""Small images, to stand inside a page."""

import struct
import zlib
from base64 import b64encode

import numpy as np
from markupsafe import Markup

from nircli.model.tensor import Array


def png_url(pixels: Array, palette: Array) -> Markup:
    """Return an indexed image as a URL. Its five chunks are not worth an imaging library."""
    height, width = pixels.shape
    unfiltered_rows = np.pad(pixels, ((0, 0), (1, 0)))
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 3, 0, 0, 0),
        b"PLTE" + palette[:, :3].tobytes(),
        b"tRNS" + palette[:, 3].tobytes(),
        b"IDAT" + zlib.compress(unfiltered_rows.tobytes()),
        b"IEND",
    )
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    data = b"\x89PNG\r\n\x1a\n" + b"".join(framed)
    return Markup(f"data:image/png;base64,{b64encode(data).decode()}")
