"""The PDF format, as far as it is written: pages, streams and one cross-reference table."""

import zlib

from reticent.text.io.pdf.page import Pixels

CATALOG, PAGES = 1, 2


class Objects:
    def __init__(self) -> None:
        self._body = bytearray(b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n")
        self._offsets = [0, 0]
        self._pages: list[int] = []

    def reserve(self) -> int:
        self._offsets.append(0)
        return len(self._offsets)

    def add(self, entries: str, stream: bytes | None = None, number: int | None = None) -> int:
        """A dictionary, with a stream if one is given. Returns its number."""
        number = number or self.reserve()
        self._offsets[number - 1] = len(self._body)
        if stream is None:
            self._body += f"{number} 0 obj\n<<{entries}>>\nendobj\n".encode()
        else:
            packed = zlib.compress(stream, 4)
            head = (
                f"{number} 0 obj\n<<{entries}/Filter/FlateDecode/Length {len(packed)}>>\nstream\n"
            )
            self._body += head.encode() + packed + b"\nendstream\nendobj\n"
        return number

    def image(self, pixels: Pixels) -> int:
        space = "DeviceRGB" if pixels.ndim == 3 else "DeviceGray"
        size = f"/Width {pixels.shape[1]}/Height {pixels.shape[0]}"
        return self.add(
            f"/Subtype/Image{size}/ColorSpace/{space}/BitsPerComponent 8", pixels.tobytes()
        )

    def page(self, width: float, height: float, resources: str, content: str) -> None:
        contents = self.add("", content.encode("latin-1"))
        self._pages.append(
            self.add(
                f"/Type/Page/Parent {PAGES} 0 R/MediaBox[0 0 {width:.2f} {height:.2f}]"
                f"/Resources<<{resources}>>/Contents {contents} 0 R"
            )
        )

    def finish(self) -> bytes:
        kids = " ".join(f"{page} 0 R" for page in self._pages)
        self.add(f"/Type/Pages/Count {len(self._pages)}/Kids[{kids}]", number=PAGES)
        self.add(f"/Type/Catalog/Pages {PAGES} 0 R", number=CATALOG)
        size = len(self._offsets) + 1
        table = "".join(f"{offset:010} 00000 n \n" for offset in self._offsets)
        tail = (
            f"xref\n0 {size}\n0000000000 65535 f \n{table}"
            f"trailer\n<</Size {size}/Root {CATALOG} 0 R>>\nstartxref\n{len(self._body)}\n%%EOF\n"
        )
        return b"".join([self._body, tail.encode()])


def placed(name: str, box: tuple[float, float, float, float]) -> str:
    """Operators that draw an image in a box."""
    left, bottom, right, top = box
    return f"q {right - left:.2f} 0 0 {top - bottom:.2f} {left:.2f} {bottom:.2f} cm /{name} Do Q"
