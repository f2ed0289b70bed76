// What changed from A to B, and how sure that is.

/**
 * @typedef {{value: number, low: ?number, high: ?number}} Amount
 * @typedef {{name: string, unit: string, a: ?number, b: ?number, difference: ?Amount, percent: ?Amount, verdict: string, thin: boolean,
 *   caveat?: string, with_unfinished?: {a: number, b: number, a_at_least: boolean, b_at_least: boolean, difference: Amount, percent: ?Amount}}} Change
 * @typedef {object} Comparison
 * @property {number} confidence
 * @property {string[]} alerts
 * @property {Change[]} changes
 * @property {{id: string, level: string, status: string}[]} findings
 * @property {string[]} warnings
 * @property {{gate: string, group: ?string, status: string, reason: string}[]} [gates]
 */

/** @type {Record<string, Key>} */
const verdicts = {better: ['ok', 'better'], worse: ['error', 'worse'], unproven: ['note', 'no clear change'], unknown: ['note', 'too few to tell']};

/** @param {Change} change */
function changeName({name}) {
  const [metric, statistic] = name.split('.', 2);
  const total = {request_throughput: 'Request throughput', output_throughput: 'Output throughput', error_rate: 'Failed requests', cancel_rate: 'Cancelled requests'}[name];
  return total ?? (statistic ? `${metric.toUpperCase()} ${name.slice(metric.length + 1)}` : name);
}

/** Names the figure that moved most in one direction, and the others that did. @param {Change[]} changes @param {string} verdict */
function largestChange(changes, verdict) {
  const amountOf = (/** @type {Change} */ c) => c.with_unfinished ?? c;
  const size = (/** @type {Change} */ c) => Math.abs(amountOf(c).percent?.value ?? Infinity);
  const [largest, ...others] = changes.filter(c => c.verdict === verdict).sort((a, b) => size(b) - size(a));
  if (!largest) return '';
  const {a, b} = amountOf(largest);
  const atLeast = largest.with_unfinished?.b_at_least ? 'at least ' : '';
  const kinds = [...new Set(others.map(c => changeName(c).replace(/ (mean|p[\d.]+)$/, '')))].filter(kind => !changeName(largest).startsWith(kind));
  return `B is ${verdict}: ${changeName(largest)} went from ${changeValue(largest, a)} to ${atLeast}${changeValue(largest, b)}.`
    + (kinds.length ? ` Also ${verdict}: ${kinds.map(kind => kind.replace(/^[A-Z](?=[a-z])/, first => first.toLowerCase())).join(', ')}.` : '');
}

/** @param {Change} change @param {Maybe} value */
function changeValue({unit}, value) {
  if (value == null) return unknown;
  return unit === 'ms' ? duration(value) : `${figure(value)}${unit === '%' ? '' : '\u00a0'}${unit}`;
}

/** @param {Comparison} c */
function comparisonVerdict({alerts, changes, findings, warnings, gates = []}) {
  const [worse, better] = ['worse', 'better'].map(verdict => changes.filter(c => c.verdict === verdict).length);
  const [appeared, went] = ['appeared', 'went'].map(status => findings.filter(f => f.status === status && f.level !== 'note').map(f => f.id));
  const moved = ['worse', 'better'].map(verdict => largestChange(changes, verdict)).filter(Boolean);
  const inGroups = ['worse', 'better'].flatMap(verdict => {
    const n = page.groups?.filter(g => Object.values(g.verdicts ?? {}).includes(verdict)).length;
    return n ? [`${verdict} at something in ${n}`] : [];
  });
  const judged = changes.some(c => c.verdict !== 'unknown');
  const text = [...alerts, moved.length ? moved.join(' ') : alerts.length ? '' : judged ? 'Over all requests, no figure differs by more than noise.' : 'There are too few requests to tell the runs apart.',
    inGroups.length && `B is ${inGroups.join(' and ')} of ${counted(page.groups?.length ?? 0, 'group')}.`,
    appeared.length && `New in B: ${appeared.join(', ')}.`, went.length && `Gone in B: ${went.join(', ')}.`];
  const level = alerts.length || worse || appeared.length || gates.some(g => g.status === 'failed') ? 'error' : !judged || warnings.length ? 'warning' : better ? 'ok' : 'note';
  return el('div', 'card faults', el('p', 'verdict', sign(level), text.filter(Boolean).join(' ')),
    gates.map(g => el('p', '', el('span', `pill ${{passed: 'ok', failed: 'error'}[g.status] ?? 'warning'}`, g.status), ' ',
      el('code', '', g.gate), g.group != null && ` in ${g.group}`, `: ${g.reason}`)),
    warnings.map(warning => el('p', 'caveat', warning)));
}

/** @param {Comparison} c */
function changesCard({alerts, changes, confidence}) {
  const percents = changes.map(c => c.with_unfinished?.percent ?? c.percent);
  const reach = Math.min(100, Math.max(5, ...known(percents.flatMap(p => [p?.value, p?.low, p?.high])).map(Math.abs)));
  const signed = (/** @type {Maybe} */ v) => v == null ? unknown : `${v < 0 ? '−' : '+'}${Math.abs(v).toFixed(Math.abs(v) < 100 ? 1 : 0)}`;
  /** @param {Change} c @param {Change | NonNullable<Change['with_unfinished']>} of @param {Key} verdict */
  const amountCells = (c, {percent, difference}, [style, verdict]) => {
    const amount = percent ?? difference, unit = percent ? '%' : c.unit === '%' ? '\u00a0points' : `\u00a0${c.unit}`;
    return [amount ? el('b', '', signed(amount.value) + unit) : unknown,
      amount?.low == null ? unknown : el('span', 'soft', `${signed(amount.low)} to ${signed(amount.high)}`),
      percent && intervalMark(percent, reach, style), amount && el('span', `pill ${style}`, verdict)];
  };
  const sharesFirst = [...changes.filter(c => c.unit === '%'), ...changes.filter(c => c.unit !== '%')];
  const rows = (alerts.length ? sharesFirst : changes).flatMap(c => {
    const value = (/** @type {Maybe} */ v) => changeValue(c, v);
    const bound = (/** @type {number} */ v, /** @type {boolean} */ atLeast) => (atLeast ? '≥\u00a0' : '') + value(v);
    /** @type {Key} */
    const verdict = c.caveat ? ['warning', c.caveat] : verdicts[c.verdict];
    const all = c.with_unfinished;
    const ofOK = [[changeName(c), c.thin && ' *'], value(c.a), value(c.b), ...amountCells(c, c, all ? ['note', 'ok requests only'] : verdict)];
    return all ? [ofOK, ['↳ with unfinished', bound(all.a, all.a_at_least), bound(all.b, all.b_at_least), ...amountCells(c, all, verdict)]] : [ofOK];
  });
  return card('From A to B', [], el('div', 'changes', figuresTable('Changes', ['Figure', ...page.runs.map(badge), 'Change', `${100 * confidence}% interval`,
    el('span', 'reach', `−${figure(reach)}%`, el('span', '', '0'), `+${figure(reach)}%`), 'Verdict'], rows)),
  ['A change counts only if its interval leaves out zero. Load that varies within a run widens the intervals; --group-by narrows them.',
    changes.some(c => c.with_unfinished) && ' With unfinished: a failed or cancelled request counts as taking at least as long as it waited.',
    changes.some(c => c.thin) && ' * Too few samples lie beyond this percentile to place it well.']);
}

/** @param {Amount} amount @param {number} reach @param {string} style */
function intervalMark({value, low, high}, reach, style) {
  const at = (/** @type {number} */ v) => `${50 + 48 * Math.min(Math.max(v / reach, -1), 1)}%`;
  return svg('svg', {class: `interval ${style}`, 'aria-hidden': 'true'},
    svg('line', {class: 'zero', x1: '50%', x2: '50%', y1: -7, y2: 27}),
    svg('line', {x1: at(low ?? value), x2: at(high ?? value), y1: 10, y2: 10}),
    Math.abs(value) <= reach && svg('circle', {cx: at(value), cy: 10, r: 4}),
    known([low, high ?? value]).filter(end => Math.abs(end) > reach).map(end => svg('text', {x: at(end), y: 14}, end < 0 ? '◀' : '▶')));
}
