// "Which requests?": a table to sort, filter and page through.

const rowsPerPage = 20;

/** What a request can be chosen by. @param {Listed} r */
function tagsOf(r) {
  const findings = r.findings ?? [];
  return ['all', `result:${r.result}`, ...findings.map(id => `finding:${id}`), ...r.cause ? [`cause:${r.cause}`] : [],
    ...findings.some(id => checkNamed(id).level !== 'note') ? ['faulty'] : []];
}

/** @typedef {{name: string, value: (r: Listed) => string | number | undefined, cell: (r: Listed) => Child, numeric?: boolean}} Column */

/** The columns that have something to tell. @param {Listed[]} all @param {(r: Listed) => void} open */
function columnsFor(all, open) {
  /** @param {string} name @param {'input' | 'output' | 'ttft' | 'tpot' | 'e2e'} key @returns {Column} */
  const numeric = (name, key) => {
    const format = columnFormat(all.map(r => r[key]));
    return {name, numeric: true, value: r => r[key], cell: r => format(r[key])};
  };
  const starts = known(all.map(r => r.start));
  const days = Math.max(...starts) - Math.min(...starts) > 864e5;
  /** @type {(Column | false)[]} */
  const columns = [
    {name: 'Request', value: r => r.id, cell: r => [badge(r.run), link(r.id, () => open(r))]},
    starts.length > 0 && {name: 'Start (UTC)', value: r => r.start, cell: r => r.start == null ? unknown : timestamp(r.start).slice(days ? 5 : 11)},
    all.some(r => r.model !== all[0].model) && {name: 'Model', value: r => r.model, cell: r => el('span', 'clip', r.model ?? unknown)},
    {name: 'Result', value: r => r.cause ?? r.result, cell: r => el('span', {class: `state ${r.result}`, title: r.cause}, r.result)},
    numeric('Tokens in', 'input'), numeric('Tokens out', 'output'), numeric('TTFT ms', 'ttft'), numeric('TPOT ms', 'tpot'), numeric('E2E ms', 'e2e'),
    {name: 'Findings', value: r => r.findings?.[0], cell: r => (r.findings ?? []).map(id => el('span', `pill ${checkNamed(id).level}`, id))},
  ];
  return columns.filter(column => column !== false);
}

/** @param {Listed} r */
function searchable(r) {
  const passages = r.trace?.passages?.map(p => p.text);
  return [r.id, r.model, r.dialect, r.request_id, r.response_id, r.result, r.cause, r.error, r.labels, r.findings, passages].flat().join(' ').toLowerCase();
}

/** Unknown values come last in either direction. @param {Column} column @param {number} direction */
function byColumn(column, direction) {
  return (/** @type {Listed} */ a, /** @type {Listed} */ b) => {
    const x = column.value(a), y = column.value(b);
    return x == null || y == null ? Number(x == null) - Number(y == null) : direction * (x < y ? -1 : Number(x > y));
  };
}

/** @param {Listed[]} all */
function tagOptions(all) {
  const present = [...new Set(all.flatMap(tagsOf))].sort();
  const groups = Object.entries({result: 'Result', cause: 'Failure', finding: 'Finding'}).map(([kind, label]) =>
    el('optgroup', {label}, present.filter(tag => tag.startsWith(`${kind}:`)).map(tag => el('option', {value: tag}, tag.slice(kind.length + 1)))));
  return [el('option', {value: 'all'}, 'All requests'), present.includes('faulty') && el('option', {value: 'faulty'}, 'With errors or warnings'),
    ...groups.filter(group => group.children.length)];
}

/** @param {Run} run */
function listingNote(run) {
  const sampled = run.requests.filter(r => r.sampled).length;
  return !listsAll(run) && el('p', 'caveat', badge(run),
    `The figures above come from all ${counted(run.summary.requests.total, 'request')}. This list has ${whole.format(run.requests.length)}: `,
    `the slowest, examples of each failure and finding, and a random ${whole.format(sampled)}. For all of them, use tokentape requests.`);
}

function newRequestTable() {
  const all = page.runs.flatMap(run => run.requests);
  let matching = all, first = 0, direction = 1;
  /** @type {Column | undefined} */
  let sorted;
  const columns = columnsFor(all, r => openDetail(r, matching));
  const search = el('input', {type: 'search', placeholder: 'Filter by id, model or label', 'aria-label': 'Filter requests', input: refresh});
  const tag = el('select', {'aria-label': 'Kind of request', change: refresh}, tagOptions(all));
  const side = el('select', {'aria-label': 'Run', change: refresh}, el('option', {value: 'AB'}, 'Both runs'), page.runs.map(run => el('option', '', run.letter)));
  const heads = columns.map(column => el('th', {scope: 'col', class: column.numeric && 'number'}, link(column.name, () => sortBy(column))));
  const body = el('tbody'), status = el('span', {class: 'soft', role: 'status'});
  const [previous, next] = [-1, 1].map(step => el('button', {type: 'button', click: () => turnTo(first + step * rowsPerPage)}, step < 0 ? 'Previous' : 'Next'));

  /** @param {Column} column */
  function sortBy(column) {
    direction = column === sorted ? -direction : column.numeric ? -1 : 1;
    sorted = column;
    heads.forEach((head, i) => { head.ariaSort = columns[i] !== column ? null : direction < 0 ? 'descending' : 'ascending'; });
    refresh();
  }

  function refresh() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    matching = all.filter(r => side.value.includes(r.run.letter) && tagsOf(r).includes(tag.value) && words.every(word => searchable(r).includes(word)));
    if (sorted) matching.sort(byColumn(sorted, direction));
    turnTo(0);
  }

  /** @param {number} row */
  function turnTo(row) {
    if (row < 0 || row > 0 && row >= matching.length) return;
    const shown = matching.slice(first = row, row + rowsPerPage);
    body.replaceChildren(...shown.map(r => el('tr', {click: () => String(getSelection()) || openDetail(r, matching)},
      columns.map(column => el('td', column.numeric ? 'number' : '', column.cell(r))))));
    status.textContent = shown.length ? `${whole.format(row + 1)}–${whole.format(row + shown.length)} of ${whole.format(matching.length)}` : 'No request matches';
    previous.ariaDisabled = String(row === 0);
    next.ariaDisabled = String(row + rowsPerPage >= matching.length);
  }

  refresh();
  return {
    elements: [page.runs.map(listingNote), el('div', 'card',
      el('div', 'controls', search, tag, comparing && side, el('span', 'pager', status, previous, next)),
      el('div', 'scroll', el('table', 'requests', el('thead', '', el('tr', '', heads)), body)))],
    /** @param {string} wanted a tag @param {Run} run */
    show(wanted, run) {
      [search.value, tag.value, side.value] = ['', wanted, run.letter || 'AB'];
      refresh();
      document.getElementById('requests')?.scrollIntoView();
      tag.focus({preventScroll: true});
    },
  };
}

/** @type {ReturnType<typeof newRequestTable>} */
let requestTable;
