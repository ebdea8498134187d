"""Small PNG images inside a page."""

import struct
import zlib
from base64 import b64encode

import numpy as np
from markupsafe import Markup

from nircli.model.tensor import Array


def png_url(pixels: Array, palette: Array) -> Markup:
    """Return an image as a data URL. Each pixel is an index into the RGBA `palette`."""
    height, width = pixels.shape
    unfiltered_rows = np.pad(pixels, ((0, 0), (1, 0)))
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 3, 0, 0, 0),
        b"PLTE" + palette[:, :3].tobytes(),
        b"tRNS" + palette[:, 3].tobytes(),
        b"IDAT" + zlib.compress(unfiltered_rows.tobytes()),
        b"IEND",
    )
    data = b"\x89PNG\r\n\x1a\n"
    for chunk in chunks:
        data += struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    return Markup(f"data:image/png;base64,{b64encode(data).decode()}")
