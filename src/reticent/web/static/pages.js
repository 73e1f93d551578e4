// A PDF as its pages. Over their pictures lies its text, unseen, to be selected and highlighted.

import { h } from "./dom.js";
import { job } from "./server.js";

/** Lengths are in hundredths of the widest page. */
const GAP = 2;
/** A monospaced letter's width in ems. */
const LETTER = 0.6;

/** Pictures of a file's pages, each fetched once it is about to be seen. */
export class Pictures {
  constructor({ folder, name, sizes }) {
    this.widest = Math.max(...sizes.map(([width]) => width));
    this.tops = [0];
    const observer = new IntersectionObserver((seen) => {
      for (const { target } of seen.filter((each) => each.isIntersecting)) {
        observer.unobserve(target);
        this.fetch(target, { folder, name, number: this.pages.indexOf(target) });
      }
    }, { rootMargin: "100% 0px" });
    this.pages = sizes.map(([width, height], number) => {
      const page = h("div.pdf-page", { role: "img", "aria-label": `Page ${number + 1} of ${sizes.length}` });
      Object.assign(page.style, { width: `${this.scaled(width)}cqw`, height: `${this.scaled(height)}cqw`, marginBottom: `${GAP}cqw` });
      this.tops.push(this.tops.at(-1) + this.scaled(height) + GAP);
      observer.observe(page);
      return page;
    });
  }

  scaled(points) {
    return (100 * points) / this.widest;
  }

  // A canvas needs no address, which the content policy would have to allow.
  async fetch(page, request) {
    try {
      for await (const { answer, error } of job("other/page", request)) {
        if (error) throw new Error(error);
        if (!answer) continue;
        const packed = new Blob([Uint8Array.from(atob(answer.pixels), (byte) => byte.charCodeAt(0))]);
        const pixels = await new Response(packed.stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
        const picture = new ImageData(new Uint8ClampedArray(pixels), answer.width);
        page.appendChild(h("canvas", { width: picture.width, height: picture.height })).getContext("2d").putImageData(picture, 0, 0);
      }
    } catch ({ message }) {
      page.dataset.error = message;
    }
  }

  get element() {
    return h("div.pages", {}, this.pages);
  }
}

function placed(element, { left, top, width, height }, origin = { left: 0, top: 0 }) {
  Object.assign(element.style, { left: `${left - origin.left}cqw`, top: `${top - origin.top}cqw`, width: `${width}cqw`, height: `${height}cqw` });
  return element;
}

export class PagedText {
  /** Each of a page's `words` is its offsets in characters, and its left, top, right and bottom. */
  constructor(document, file) {
    this.document = document;
    const pictures = (this.pictures = new Pictures(file));
    this.words = file.words.flatMap((words, page) => words.map(([start, end, ...box]) => {
      const [left, top, right, bottom] = box.map((points) => pictures.scaled(points));
      return { start: document.units[start], end: document.units[end], left, top: top + pictures.tops[page], width: right - left, height: bottom - top };
    })).sort((a, b) => a.start - b.start);
  }

  /** The first word that ends after an offset. */
  after(offset) {
    let [low, high] = [0, this.words.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.words[middle].end > offset) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  /** The words between two offsets. One that is cut gets its share of the box. */
  pieces(from, to) {
    const found = [];
    for (let n = this.after(from); from < to && this.words[n]?.start < to; n++) {
      const word = this.words[n];
      const [start, end] = [Math.max(word.start, from), Math.min(word.end, to)];
      const letter = word.width / (word.end - word.start);
      found.push({ ...word, start, end, left: word.left + letter * (start - word.start), width: letter * (end - start) });
    }
    return found;
  }

  run(from, to, origin) {
    const { text } = this.document;
    const pieces = this.pieces(from, to);
    const word = (piece) => {
      const element = placed(h("span.word", {}, text.slice(piece.start, piece.end)), piece, origin);
      Object.assign(element.style, { fontSize: `${piece.width / LETTER / (piece.end - piece.start)}cqw`, lineHeight: `${piece.height}cqw` });
      return element;
    };
    return [pieces.map((piece, n) => [text.slice(pieces[n - 1]?.end ?? from, piece.start), word(piece)]), text.slice(pieces.at(-1)?.end ?? from, to)];
  }

  draw(markOf) {
    const { text, all } = this.document;
    const mark = (span) => {
      const [first = this.words[this.after(span.start)] ?? { left: 0, top: 0, width: 0, height: 0 }] = this.pieces(span.start, span.end);
      return placed(markOf(span, this.run(span.start, span.end, first)), first);
    };
    const layer = h("p.layer", {},
      all.map((span, place) => [this.run(all[place - 1]?.end ?? 0, span.start), mark(span)]),
      this.run(all.at(-1)?.end ?? 0, text.length));
    return h("div.pages", {}, this.pictures.pages, layer);
  }

  /** The unseen letters are only about where the printed ones are, so a selection takes whole words. */
  widened([start, end]) {
    const touched = this.words.slice(this.after(start), this.after(end - 1) + 1).filter((word) => word.start < end);
    return touched.length ? [touched[0].start, touched.at(-1).end] : [start, end];
  }
}
