// Items as they are typed, and how they combine with a file or with someone else's edit.

/**
 * @typedef {import("./api.js").Offer} Offer
 * @typedef {{ sku: string, name: string, stock: string, limit: string }} Line
 * @typedef {{ kind: "added" | "changed" | "removed", before?: Line, after?: Line, line: Line }} Change
 */

export const PARTS = /** @type {const} */ (["stock", "name", "limit"]);

/**
 * @param {Offer} offer
 * @returns {Line}
 */
export function lineOf({ sku, name, stock, limit_per_buyer }) {
  return { sku, name: name ?? "", stock: String(stock), limit: String(limit_per_buyer ?? "") };
}

/** @param {Line} line */
export function isBlank({ sku, name, stock, limit }) {
  return !(sku + name + stock + limit).trim();
}

/**
 * @template {{ sku: string }} T
 * @param {T[]} list
 */
export function bySku(list) {
  return new Map(list.map((entry) => [entry.sku.trim(), entry]));
}

/**
 * Removals come first, since they are the likeliest surprise.
 * @param {Line[]} old
 * @param {Line[]} lines
 * @returns {Change[]}
 */
export function changesOf(old, lines) {
  const [had, has] = [bySku(old), bySku(lines)];
  /** @type {Change[]} */
  const changes = old.filter(({ sku }) => !has.has(sku)).map((line) => ({ kind: "removed", before: line, line }));
  for (const line of lines) {
    const before = had.get(line.sku.trim());
    if (!before && !isBlank(line)) changes.push({ kind: "added", after: line, line });
    if (before && PARTS.some((part) => before[part] !== line[part])) changes.push({ kind: "changed", before, after: line, line });
  }
  return changes;
}

/**
 * Takes the SKUs and totals from a file. An item that stays keeps its limit, and its name if the file has none.
 * @param {Line[]} lines
 * @param {{ sku: string, stock: number, name: string | null }[]} file
 * @param {boolean} keepsOthers
 * @returns {Line[]}
 */
export function withFile(lines, file, keepsOthers) {
  const [had, has] = [bySku(lines), bySku(file)];
  const listed = file.map(({ sku, stock, name }) => {
    return { sku, stock: String(stock), name: name ?? had.get(sku)?.name ?? "", limit: had.get(sku)?.limit ?? "" };
  });
  if (!keepsOthers) return listed;
  return [
    ...bySku([...lines.filter((line) => has.has(line.sku) || !isBlank(line)).map((line) => ({ ...line })), ...listed]).values(),
  ];
}

/**
 * Applies to `fresh` the changes that `mine` made to `old`. Where both changed a value, `mine` wins.
 * @param {Line[]} old
 * @param {Line[]} mine
 * @param {Line[]} fresh
 * @returns {Line[]}
 */
export function rebase(old, mine, fresh) {
  const [had, kept, theirs] = [bySku(old), bySku(mine), bySku(fresh)];
  const merged = mine.flatMap((line) => {
    const [before, other] = [had.get(line.sku.trim()), theirs.get(line.sku.trim())];
    const untouched = PARTS.filter((part) => line[part] === (before?.[part] ?? ""));
    if (!other) return before && untouched.length === PARTS.length ? [] : [{ ...line }];
    return [{ ...line, ...Object.fromEntries(untouched.map((part) => [part, other[part]])) }];
  });
  return [...merged, ...fresh.filter(({ sku }) => !had.has(sku) && !kept.has(sku)).map((line) => ({ ...line }))];
}

/**
 * What a PATCH must say to turn the `old` items into these.
 * @param {Offer[]} old
 * @param {Offer[]} offers
 * @returns {import("./api.js").Patch}
 */
export function itemsPatch(old, offers) {
  const had = bySku(old);
  const items = offers.map((offer) => {
    const before = /** @type {Record<string, unknown>} */ (had.get(offer.sku) ?? {});
    return { sku: offer.sku, ...Object.fromEntries(Object.entries(offer).filter(([term, value]) => value !== (before[term] ?? null))) };
  });
  const keepsList = old.every(({ sku }, at) => offers[at]?.sku === sku);
  return keepsList ? { items: items.filter((item) => Object.keys(item).length > 1) } : { items, remove_other_items: true };
}

/**
 * The total that a line gives, or NaN while it is no number. An item that is removed has none.
 * @param {Line} [line]
 */
export function totalOf(line) {
  return Number(line?.stock.replaceAll(",", "") ?? 0);
}
