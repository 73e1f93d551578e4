// What the steward has said of the columns. It outlasts a file, since next month's has the same ones.

const same = (a, b) => a.toLowerCase() === b.toLowerCase();

/** Settings by column, under this file's names. A key may be COLUMN, or TABLE.COLUMN of any file. */
export function adopted(pairs, columns) {
  const settings = new Map(pairs);
  const keys = [...settings.keys()];
  const isTaken = (key) => columns.some(({ table, own }) => same(key, own) || same(key, `${table}.${own}`));
  const keyOf = ({ name, table, own }) =>
    keys.find((key) => key === name) ??
    keys.find((key) => same(key, `${table}.${own}`)) ??
    keys.find((key) => same(key, own)) ??
    keys.find((key) => !isTaken(key) && same(key.slice(key.indexOf(".") + 1), own));
  const found = columns.map((column) => [column.name, keyOf(column)]).filter(([, key]) => key !== undefined);
  const used = new Set(found.map(([, key]) => key));
  return new Map([...found.map(([name, key]) => [name, settings.get(key)]), ...[...settings].filter(([key]) => !used.has(key))]);
}

/** Never changed in place, so that an edit can be tried before it is kept. */
export class Codebook {
  constructor({ entries = [], links = {} } = {}) {
    this.entries = new Map(entries);
    this.links = links;
  }

  get state() {
    return { entries: [...this.entries], links: this.links };
  }

  get isEmpty() {
    return !this.entries.size && !Object.keys(this.links).length;
  }

  /** As the `codebook` option takes it. */
  content(linked) {
    const links = linked && Object.keys(this.links).length > 0 && { links: this.links };
    return this.entries.size || links ? { columns: Object.fromEntries(this.entries), ...links } : null;
  }

  entry(name) {
    return this.entries.get(name) ?? {};
  }

  /** An undefined key is taken away. */
  with(name, keys, link = this.links[name]) {
    const defined = (object) => Object.entries(object).filter(([, value]) => value !== undefined && value !== "");
    const entry = Object.fromEntries(defined({ ...this.entry(name), ...keys }));
    const entries = [...new Map(this.entries).set(name, entry)].filter(([, each]) => Object.keys(each).length);
    return new Codebook({ entries, links: Object.fromEntries(defined({ ...this.links, [name]: link })) });
  }

  for(columns) {
    return new Codebook({ entries: adopted(this.entries, columns), links: this.links });
  }
}
