// Axes: a range, its ticks and their labels.

/**
 * @typedef {object} Axis
 * @property {number} min
 * @property {number} max
 * @property {string} title what it measures, and its unit unless the labels have one
 * @property {(value: number) => string} label
 * @property {(most: number) => number[]} ticks
 * @property {boolean} [log]
 */

/** @param {Maybe[]} values @returns {number[]} */
function known(values) {
  return values.filter(v => v != null);
}

/** The least of 1, 2 and 5 times a power of ten that is not under `least`. @param {number} least */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find(m => m * power >= least) ?? 10);
}

/** @param {number} least */
function timeStep(least) {
  if (least <= 5e3) return roundStep(least);
  const seconds = [10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200].find(s => s * 1e3 >= least);
  return seconds ? seconds * 1e3 : roundStep(Math.max(least / 864e5, 1)) * 864e5;
}

/** @param {number} min @param {number} max @param {number} step */
function multiples(min, max, step) {
  const first = Math.ceil(min / step);
  return Array.from({length: Math.floor(max / step + 1e-9) - first + 1}, (_, i) => (first + i) * step);
}

/** From zero to a little over the greatest value. @param {Maybe[]} values @param {string} title @returns {Axis} */
function linearAxis(values, title, label = (/** @type {number} */ v) => compact.format(v)) {
  const max = 1.06 * Math.max(0, ...known(values)) || 1;
  return {min: 0, max, title, label, ticks: most => multiples(0, max, roundStep(max / most))};
}

/** @param {Maybe[]} values @param {string} title @param {(value: number) => string} label @returns {Axis} */
function logAxis(values, title, label) {
  const positive = known(values).filter(v => v > 0);
  const low = positive.length ? Math.min(...positive) : 1, high = Math.max(low, ...positive);
  const margin = Math.max(1.15, Math.sqrt(3 * low / high));
  const min = low / margin, max = high * margin;
  /** @param {number} most */
  const ticks = most => {
    const powers = multiples(Math.floor(Math.log10(min)), Math.log10(max), 1).map(e => 10 ** e);
    const choices = [[1, 2, 5], [1, 3], [1]].map(ms => powers.flatMap(p => ms.map(m => m * p)).filter(v => v >= min && v <= max));
    return choices.find(c => c.length <= most) ?? choices[2].filter((_, i) => i % Math.ceil(choices[2].length / most) === 0);
  };
  return {min, max, title: `${title} (log scale)`, label, ticks, log: true};
}

/** Latencies are linear unless they span so much that the small ones would vanish. @param {Maybe[]} values @param {string} title */
function latencyAxis(values, title) {
  const positive = known(values).filter(v => v > 0);
  return Math.max(...positive) > 10 * Math.min(...positive) ? logAxis(values, title, duration) : linearAxis(values, title, duration);
}

/** @param {number} max @param {string} title @returns {Axis} */
function elapsedAxis(max, title) {
  max ||= 1;
  /** @param {number} v */
  const label = v => v === 0 ? '0' : v % 6e4 === 0 && v < 72e5 ? `${v / 6e4}\u00a0min` : v < 72e5 ? elapsed(v) : duration(v);
  return {min: 0, max, title, label, ticks: most => multiples(0, max, timeStep(max / most))};
}

/** Values are times since `start`, and labels the time of day. @param {number} start @param {number} max @returns {Axis} */
function clockAxis(start, max) {
  /** @param {number} v */
  const label = v => {
    const text = timestamp(Math.round(start + v));
    return text.slice(11, 16) !== '00:00' ? text.slice(11, 16) : text.slice(0, 10);
  };
  return {min: 0, max, title: `time from ${timestamp(start).slice(0, 10)} (UTC)`, label, ticks: most => multiples(start, start + max, timeStep(max / most)).map(t => t - start)};
}

/** Maps an axis to pixels. What lies beyond it goes to its edge. @param {Axis} axis @param {number} from @param {number} to */
function scale(axis, from, to) {
  const bend = axis.log ? Math.log : Number;
  const low = bend(axis.min), span = bend(axis.max) - low;
  return (/** @type {number} */ value) => from + (to - from) * (bend(Math.min(Math.max(value, axis.min), axis.max)) - low) / span;
}
