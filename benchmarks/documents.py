"""PDF and scans: recall against plain text, and speed and memory beside PyMuPDF.

It needs Chromium to print the sets, and Tesseract for `scans`. Printed files are kept in the
temporary folder for the next run.
"""

import difflib
import html
import io
import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pypdfium2
from harness import RETICENT, arguments, beside, peer_python, print_table, time_process
from PIL import Image, ImageFilter
from playwright.sync_api import sync_playwright
from text import NAMES_AND_PLACES, SETS, records

import reticent
from reticent.text.finders.labels import Tally, read_labelled
from reticent.text.finding import Finding
from reticent.text.io.pdf.document import PdfFile

PRINTED = Path(tempfile.gettempdir()) / "reticent-printed"
#: Short texts are joined into documents of about a page.
PAGE = 2500
SCANNED_CHARACTERS = 25_000
STYLES = (
    "font: 11pt 'Liberation Serif', serif; text-align: justify",
    "font: 10.5pt 'Liberation Sans', sans-serif",
    "font: 10pt 'Liberation Serif', serif; columns: 2; column-gap: 2em",
)

# It has no finder, so it is told what to remove, and where.
_PEER = """
import json, sys, pymupdf
document = pymupdf.open(sys.argv[1])
for page, boxes in zip(document, json.load(open(sys.argv[2]))):
    page.get_text("rawdict")
    for left, bottom, right, top in boxes:
        height = page.rect.height
        page.add_redact_annot((left, height - top, right, height - bottom), "[TAG]", fill=(0, 0, 0))
    page.apply_redactions()
document.save(sys.argv[3], garbage=3, deflate=True)
"""


def documents(data, name):
    joined = []
    for record in records(data, name):
        if not joined or len(joined[-1]["text"]) + len(record["text"]) > PAGE:
            joined.append({"text": "", "spans": []})
        at = len(joined[-1]["text"])
        joined[-1]["text"] += record["text"] + "\n\n"
        joined[-1]["spans"] += [
            span | {"start": span["start"] + at, "end": span["end"] + at}
            for span in record["spans"]
        ]
    return joined


def printed(name, texts):
    """A PDF of each text, in three layouts by turns."""
    paths = [PRINTED / f"{name}-{number}.pdf" for number in range(len(texts))]
    if not paths[-1].exists():
        PRINTED.mkdir(exist_ok=True)
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            for number, (path, text) in enumerate(zip(paths, texts, strict=True)):
                style = f"white-space: pre-wrap; overflow-wrap: anywhere; {STYLES[number % 3]}"
                page.set_content(f'<!doctype html><div style="{style}">{html.escape(text)}')
                margins = dict.fromkeys(("left", "right", "top", "bottom"), "22mm")
                page.pdf(path=path, format="A4", margin=margins)
    return paths


def scanned(path, seed):
    """At 200 dpi, on grey paper: askew by up to a degree, blurred, noisy, and saved as JPEG."""
    random, pages = np.random.default_rng(seed), []
    for page in pypdfium2.PdfDocument(path):
        image = page.render(200 / 72, grayscale=True).to_pil()
        image = image.rotate(random.uniform(-1, 1), Image.Resampling.BICUBIC, fillcolor=255)
        pixels = 0.92 * np.asarray(image.filter(ImageFilter.GaussianBlur(0.6)))
        pixels += random.normal(0, 6, pixels.shape)
        pages.append(Image.fromarray(pixels.clip(0, 255).astype(np.uint8)))
    out = io.BytesIO()
    pages[0].save(out, "PDF", resolution=200, save_all=True, append_images=pages[1:])
    return out.getvalue()


def spans_in(text, name):
    kinds = NAMES_AND_PLACES if name == "wnut17" else None
    (line,) = reticent.text_redact(text=text, kinds=kinds, language="en").spans
    return [(span["start"], span["end"]) for span in line["spans"]]


def removed_from(text, file, name):
    """The characters of the true text that the PDF's release lacks, by aligning the two texts."""
    gone = np.zeros(len(file.text) + 1, bool)
    for start, end in spans_in(file.text, name):
        gone[start:end] = True
    for number, at in enumerate(file.page_starts[:-1]):
        for start, end, _ in file.page(number).forced:
            gone[at + start : at + end] = True
    true, read = ([n for n, c in enumerate(t) if not c.isspace()] for t in (text, file.text))
    ours, theirs = "".join(text[n] for n in true), "".join(file.text[n] for n in read)
    gone, removed = gone[[*read, -1]], np.zeros(len(true), bool)
    for kind, a, b, c, d in (
        _aligned(text, file.text) if ours != theirs else [("equal", 0, len(ours), 0, len(ours))]
    ):
        if kind == "equal":
            removed[a:b] = gone[c:d]
        else:
            # What was misread or not read counts as removed only if all that stands for it is.
            removed[a:b] = gone[c:d].all() if d > c else gone[c - 1] or gone[c]
    return [(n, n + 1) for n, out in zip(true, removed, strict=True) if out]


def _aligned(true, read):
    """Word by word, and then letter by letter where the words differ."""
    ours, theirs = true.split(), read.split()
    starts = [np.cumsum([0, *map(len, words)]).tolist() for words in (ours, theirs)]
    for kind, a, b, c, d in difflib.SequenceMatcher(None, ours, theirs, False).get_opcodes():
        one, other, x, y = "".join(ours[a:b]), "".join(theirs[c:d]), starts[0][a], starts[1][c]
        if kind == "equal":
            yield kind, x, x + len(one), y, y + len(other)
        else:
            for inner, e, f, g, h in difflib.SequenceMatcher(None, one, other, False).get_opcodes():
                yield inner, x + e, x + f, y + g, y + h


def score(chosen, found):
    findings = [[Finding(*span, "OTHER", 1.0, "") for span in own] for own in found]
    return Tally().add(read_labelled(chosen), findings)


def compare(data, scan):
    rows = []
    for name in SETS:
        chosen = documents(data, name)
        paths = printed(name, [document["text"] for document in chosen])
        if scan:
            sizes = np.cumsum([len(document["text"]) for document in chosen])
            chosen = chosen[: sizes.searchsorted(SCANNED_CHARACTERS) + 1]
        found, pages = [], 0
        for number, (document, path) in enumerate(zip(chosen, paths, strict=False)):
            file = PdfFile(scanned(path, number) if scan else path.read_bytes(), path)
            found.append(removed_from(document["text"], file, name))
            pages += len(file.page_starts) - 1
        plain = score(chosen, [spans_in(document["text"], name) for document in chosen])
        ours = score(chosen, found)
        figures = (f"{tally.recall:.3f} / {tally.precision:.3f}" for tally in (plain, ours))
        lost = 100 * (plain.recall - ours.recall)
        rows.append([f"`{name}`", pages, f"{plain.labelled:,}", *figures, f"{lost:.1f}"])
    form = "Scanned" if scan else "PDF"
    print_table(["Set", "Pages", "Labelled words", "Plain text", form, "Points lost"], rows)


def book(data, pages):
    """The court cases, again and again."""
    if not (path := PRINTED / f"book-{pages}.pdf").exists():
        (whole,) = printed("cases", ["\n\n".join(r["text"] for r in records(data, "tab"))])
        source, made = pypdfium2.PdfDocument(whole), pypdfium2.PdfDocument.new()
        while len(made) < pages:
            made.import_pages(source, list(range(min(len(source), pages - len(made)))))
        made.save(path)
    return path


def speed(data):
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        out, spans, boxes = (Path(folder, name) for name in ("o.pdf", "s.jsonl", "b.json"))
        for pages in (1000, 100):
            command = [*RETICENT, "text", "redact", book(data, pages), "-o", out, "--force"]
            seconds, megabytes = time_process([*command, "--spans", spans], runs=1)
            rows.append(
                ["Reticent", pages, f"{seconds:.1f}", f"{pages / seconds:.0f}", f"{megabytes:.0f}"]
            )
        boxes.write_text(json.dumps(list(_boxes(book(data, 100), json.loads(spans.read_text())))))
        command = [peer_python("pymupdf"), "-c", _PEER, book(data, 100), boxes, out]
        theirs, megabytes = time_process(command, runs=1)
    rows.append(["PyMuPDF", 100, f"{theirs:.1f}", f"{100 / theirs:.0f}", f"{megabytes:.0f}"])
    beside("Redact a PDF of 100 pages", seconds, "PyMuPDF, given the findings", theirs)
    print_table(["Tool", "Pages", "Seconds", "Pages a second", "Peak MB"], rows)


def _boxes(path, line):
    file = PdfFile(path.read_bytes(), path)
    owners = {at: n for n, s in enumerate(line["spans"]) for at in range(s["start"], s["end"])}
    for number in range(len(file.page_starts) - 1):
        boxes = {}
        for at, _, box in file.boxes(number):
            if at in owners:
                first = boxes.setdefault((owners[at], box[1]), list(box))
                first[2] = box[2]
        yield list(boxes.values())


PARTS = {
    "speed": speed,
    "recall": lambda data: compare(data, scan=False),
    "scans": lambda data: compare(data, scan=True),
}

if __name__ == "__main__":
    options = arguments(__doc__, PARTS)
    for part in options.only:
        PARTS[part](options.data)
