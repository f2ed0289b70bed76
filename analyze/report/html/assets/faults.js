// "Is anything wrong?": a verdict, the results, and each kind of failure and finding with examples.

/** @type {Result[]} */
const results = ['ok', 'failed', 'cancelled', 'interrupted', 'open'];

/** @param {Run} run */
function faultsOf(run) {
  const {summary} = run;
  const found = page.checks.filter(c => summary.findings[c.id]);
  const notes = found.filter(c => c.level === 'note');
  // A cause that is itself a finding is listed once, as that.
  const causes = commonestFirst(run.causes).filter(([cause]) => !summary.findings[cause]);
  const gravest = [
    ...causes.map(([cause, n]) => ({n, item: failureItem(run, cause, n)})),
    ...found.filter(c => c.level === 'error').map(c => ({n: summary.findings[c.id], item: findingItem(run, c)})),
  ].sort((a, b) => b.n - a.n);
  const warnings = found.filter(c => c.level === 'warning').sort((a, b) => summary.findings[b.id] - summary.findings[a.id]);
  const problems = [...gravest.map(({item}) => item), ...warnings.map(c => findingItem(run, c))];
  // Only the rare ones may be folded away.
  const room = Math.max(comparing ? 4 : 7, gravest.filter(({n}) => n >= gravest[0].n / 10).length + 1);
  const shown = problems.length > room ? room - 1 : room;
  const rest = [...problems.slice(shown), ...notes.map(c => findingItem(run, c))];
  const restName = [problems.length > shown && `${problems.length - shown} more`, notes.length && counted(notes.length, 'note')];
  return el('div', 'card faults',
    verdict(run, found), resultsBar(run), [...caveats(summary), ...run.caveats ?? []].map(text => el('p', 'caveat', text)),
    problems.length && el('ul', 'problems', problems.slice(0, shown)),
    rest.length && el('details', 'rest', el('summary', '', restName.filter(Boolean).join(', and ')), el('ul', 'problems', rest)));
}

/** @param {Run} run @param {Check[]} found */
function verdict(run, found) {
  const {total, failed, ok} = run.summary.requests;
  const [errors, warnings] = ['error', 'warning'].map(level => found.filter(c => c.level === level).length);
  const kinds = [errors && `${counted(errors, 'kind')} of error`, warnings && `${counted(warnings, 'kind')} of warning`].filter(Boolean);
  const outcome = failed ? `${whole.format(failed)} of ${counted(total, 'request')} failed.`
    : ok < total ? `No request failed, but ${whole.format(total - ok)} did not finish.`
      : total === 1 ? 'The request completed.' : `All ${whole.format(total)} requests completed.`;
  const text = total ? `${outcome} The checks found ${kinds.join(' and ') || 'no errors or warnings'}.` : noRequestsVerdict(run);
  const level = failed || errors ? 'error' : warnings || !total || ok < total || run.summary.losses ? 'warning' : 'ok';
  return el('p', 'verdict', badge(run), !comparing && sign(level), text);
}

/** @param {string} level */
function sign(level) {
  return el('i', {class: `sign ${level}`, 'aria-hidden': 'true'}, {ok: '✓', note: '≈'}[level] ?? '!');
}

/** @param {Run} run */
function resultsBar(run) {
  const {requests} = run.summary;
  const present = results.filter(result => requests[result]);
  const parts = present.map(result => {
    const part = el('i', result);
    part.style.flexGrow = String(requests[result]);
    return part;
  });
  return el('div', 'results', el('div', 'bar', parts),
    el('ul', 'legend', present.map(result => el('li', '', el('i', result),
      listLink(`${whole.format(requests[result])} ${result} (${share(requests[result], requests.total)})`, `result=${result}`, run)))));
}

/** What the figures do not cover. @param {Summary} s */
function caveats(s) {
  return [
    s.losses && `The tape notes ${counted(s.losses, 'gap')} in recording.`,
    s.lost && `The figures lack at least ${counted(s.lost, 'whole exchange')}.`,
    s.sample_rate && `As little as ${figure(100 * s.sample_rate)}% of the traffic was recorded. Totals and throughput cover only that.`,
    s.unknown && `Not counted: ${counted(s.unknown, 'exchange')} in no known dialect, such as health checks.`,
  ].filter(Boolean);
}

/** @param {Run} run @param {string} cause @param {number} n */
function failureItem(run, cause, n) {
  return problemItem(run, 'failed', el('div', 'what', el('b', '', cause)), n, `cause:${cause}`, equals('failure', cause));
}

/** @param {Run} run @param {Check} check */
function findingItem(run, check) {
  const what = el('details', 'what', el('summary', '', el('b', '', check.id), ' ', el('span', 'soft', check.summary)), advice(check));
  return problemItem(run, check.level, what, run.summary.findings[check.id], `finding:${check.id}`, `findings=${check.id}`);
}

/** @param {Check} check */
function advice(check) {
  return el('div', 'advice', el('p', '', check.explanation),
    el('p', '', el('b', '', 'Usually the fault of '), check.blame, '. ', el('b', '', 'What to do: '), check.remedy));
}

/** @param {Run} run @param {string} level @param {Node} what @param {number} n @param {string} tag @param {string} where */
function problemItem(run, level, what, n, tag, where) {
  const examples = run.requests.filter(r => tagsOf(r).includes(tag));
  const example = examples.find(r => r.trace) ?? examples[0];
  const {total} = run.summary.requests;
  return el('li', {'data-tag': tag}, el('span', `pill ${level}`, level), what,
    el('span', 'count', listLink(whole.format(n), where, run), n <= total && el('span', 'soft', share(n, total))),
    el('span', 'links', example && [link('Example', () => openDetail(example, examples)), listLink('List', where, run)]));
}
