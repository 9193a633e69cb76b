// A sale's last quarter of an hour. The server keeps no past levels, so the console samples them.

/**
 * @typedef {import("./api.js").Levels & { ms: number }} Sample
 * @typedef {{ seen: number, isWhole: boolean, seconds: Map<number, Record<string, number>> }} NodeAnswers
 */

export const WINDOW_SECONDS = 900;
const RECENT_SECONDS = 30;
const KEY = "stockgate history";

export class History {
  /** @param {Sample[]} samples */
  constructor(samples = []) {
    this.samples = samples;
    /** Each node counts only its own answers. @type {Map<string, NodeAnswers>} */
    this.nodes = new Map();
  }

  /**
   * @param {number} ms
   * @param {import("./api.js").Levels} levels
   */
  sample(ms, { available, held, sold }) {
    this.samples = this.samples.filter((old) => old.ms < ms && old.ms > ms - 1000 * WINDOW_SECONDS);
    this.samples.push({ ms, available, held, sold });
  }

  /**
   * How far back to ask. It is the whole window while the history of a live node has a gap.
   * @param {number} ms
   */
  secondsWanted(ms) {
    const live = [...this.nodes.values()].filter(({ seen }) => seen > ms / 1000 - RECENT_SECONDS);
    return live.length > 0 && live.every(({ isWhole }) => isWhole) ? RECENT_SECONDS : WINDOW_SECONDS;
  }

  /**
   * @param {import("./api.js").Activity} activity
   * @param {number} asked Its `seconds`.
   */
  record(activity, asked) {
    const ms = Date.parse(activity.time);
    const seen = Math.floor(ms / 1000);
    this.sample(ms, activity);
    const node = this.nodes.get(activity.node) ?? { seen, isWhole: false, seconds: new Map() };
    const isWhole = asked === WINDOW_SECONDS || (node.isWhole && node.seen > seen - asked);
    this.nodes.set(activity.node, { ...node, seen, isWhole });
    for (const { second, outcomes } of activity.answers) node.seconds.set(second, outcomes);
    for (const { seconds } of this.nodes.values()) {
      for (const second of seconds.keys()) if (second <= seen - WINDOW_SECONDS) seconds.delete(second);
    }
  }

  /** The answers of all nodes, in no order. */
  answers() {
    return [...this.nodes.values()].flatMap(({ seconds }) =>
      [...seconds].flatMap(([second, outcomes]) =>
        Object.entries(outcomes).map(([outcome, times]) => ({ second, outcome, times })),
      ),
    );
  }
}

/** @type {[string, Sample[]][]} */
const saved = JSON.parse(sessionStorage.getItem(KEY) ?? "[]");
/** Each sale's history, with the most recently opened sale last. */
export const histories = new Map(saved.map(([id, samples]) => [id, new History(samples)]));

/** @param {string} id */
export function historyOf(id) {
  const history = histories.get(id) ?? new History();
  histories.delete(id);
  histories.set(id, history);
  return history;
}

/** Saves the histories for after a reload. Only a few are saved, because the storage is small. */
export function saveHistories() {
  sessionStorage.setItem(KEY, JSON.stringify([...histories].slice(-10).map(([id, { samples }]) => [id, samples])));
}
