// "Which requests?": a table to sort, filter and page through.

const rowsPerPage = 20;

/** What a request can be chosen by. @param {Listed} r */
function tagsOf(r) {
  const findings = r.findings ?? [];
  const tags = ['all', `result:${r.result}`, ...findings.map(id => `finding:${id}`)];
  if (r.cause) tags.push(`cause:${r.cause}`);
  if (findings.some(id => checkNamed(id).level !== 'note')) tags.push('faulty');
  return tags;
}

/** A column is sorted by its field, which where.js knows. @typedef {{name: string, field: string, cell: (r: Listed) => Child, numeric?: boolean}} Column */

/** The columns that have something to tell. @param {Listed[]} all @param {(r: Listed) => void} open */
function columnsFor(all, open) {
  /** @param {string} name @param {string} field @returns {Column} */
  const numeric = (name, field) => {
    const valueOf = (/** @type {Listed} */ r) => /** @type {Maybe} */ (fields[field](r));
    const format = columnFormat(all.map(valueOf));
    return {name, field, numeric: true, cell: r => format(valueOf(r))};
  };
  const days = new Set(known(all.map(r => r.start)).map(start => Math.floor(start / 864e5)));
  /** @type {(Column | false)[]} */
  const columns = [
    {name: 'Request', field: 'exchange', cell: r => [badge(r.run), link(r.id, () => open(r))]},
    days.size > 0 && {name: 'Start (UTC)', field: 'start_unix_ns', cell: r => r.start == null ? unknown : timestamp(r.start).slice(days.size > 1 ? 0 : 11)},
    all.some(r => r.model !== all[0].model) && {name: 'Model', field: 'model', cell: r => el('span', 'clip', r.model ?? unknown)},
    {name: 'Result', field: 'result', cell: r => el('span', {class: `state ${r.result}`, title: r.cause}, r.result, r.cause && (r.status ?? 0) >= 300 && ` ${r.status}`)},
    numeric('Tokens in', 'input_tokens'),
    numeric('Tokens out', 'output_tokens'),
    numeric('TTFT ms', 'ttft_ms'),
    numeric('TPOT ms', 'tpot_ms'),
    numeric('E2E ms', 'e2e_ms'),
    all.some(r => (r.turn ?? 0) > 1) && numeric('Turn', 'turn'),
    all.some(r => r.cost != null) && {name: 'Cost', field: 'cost_usd', numeric: true, cell: r => dollars(r.cost)},
    {name: 'Findings', field: 'findings', cell: r => [
      r.cache_break && el('span', 'pill warning', `cache: ${r.cache_break}`),
      // Nearly every healthy stream has a note, so those are left to the request's own view.
      (r.findings ?? []).filter(id => checkNamed(id).level !== 'note').map(id => el('span', `pill ${checkNamed(id).level}`, id))]},
  ];
  return columns.filter(column => column !== false);
}

/** Unknown values come last in either direction. @param {string} sort as in a View */
function byField(sort) {
  const direction = sort.startsWith('-') ? -1 : 1;
  const name = sort.replace(/^-/, '');
  const valueOf = (/** @type {Listed} */ r) => Object.hasOwn(fields, name) ? [fields[name](r)].flat()[0] : null;
  return (/** @type {Listed} */ a, /** @type {Listed} */ b) => {
    const x = valueOf(a);
    const y = valueOf(b);
    if (x == null || y == null) return Number(x == null) - Number(y == null);
    return direction * (x < y ? -1 : Number(x > y));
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

/** The filter's box and lists, which write to the view. @param {Listed[]} all */
function newFilterControls(all) {
  // All that is typed in one go is one step for Back.
  let isTyping = false;
  const search = el('input', {
    type: 'search', placeholder: 'ttft_ms>5000 and result!=ok, or any name', 'aria-label': 'Filter requests', 'aria-describedby': 'filter-problem', spellcheck: 'false',
    input() {
      changeView({where: search.value}, isTyping);
      isTyping = true;
    },
    change() { isTyping = false; },
    blur() { isTyping = false; },
  });
  const kind = el('select', {'aria-label': 'Kind of request', change: () => changeView({kind: kind.value === 'all' ? '' : kind.value})}, tagOptions(all));
  const side = el('select', {'aria-label': 'Run', change: () => changeView({run: side.value === 'both' ? '' : side.value})},
    el('option', {value: 'both'}, 'Both runs'), page.runs.map(run => el('option', '', run.letter)));
  const problem = el('p', {id: 'filter-problem', class: 'problem', role: 'alert'});
  return {
    search, problem, elements: [search, kind, comparing && side],
    /** Sets the controls, and returns the requests that the view chooses. @param {View} view */
    apply(view) {
      if (search.value !== view.where) {
        search.value = view.where;
        isTyping = false;
      }
      kind.value = view.kind || 'all';
      side.value = view.run || 'both';
      problem.textContent = '';
      search.ariaInvalid = null;
      try {
        const test = parseFilter(view.where);
        return all.filter(r => (!view.run || r.run.letter === view.run) && tagsOf(r).includes(view.kind || 'all') && test(r));
      } catch (error) {
        problem.textContent = /** @type {Error} */ (error).message;
        search.ariaInvalid = 'true';
        return [];
      }
    },
  };
}

function newRequestTable() {
  const all = page.runs.flatMap(run => run.requests);
  let matching = all;
  let first = 0;
  /** The view that the rows were chosen by. */
  let shownView = '';
  const columns = columnsFor(all, r => openDetail(r, matching));
  const controls = newFilterControls(all);
  const heads = columns.map(column => el('th', {scope: 'col', class: column.numeric && 'number'}, link(column.name, () => sortBy(column))));
  const body = el('tbody');
  const status = el('span', {class: 'soft', role: 'status'});
  const previous = el('button', {type: 'button', click: () => turnTo(first - rowsPerPage)}, 'Previous');
  const next = el('button', {type: 'button', click: () => turnTo(first + rowsPerPage)}, 'Next');

  /** @param {Column} column */
  function sortBy({field, numeric}) {
    const [usual, reversed] = numeric ? [`-${field}`, field] : [field, `-${field}`];
    changeView({sort: currentView().sort === usual ? reversed : usual});
  }

  /** @param {number} row */
  function turnTo(row) {
    if (row < 0 || row > 0 && row >= matching.length) return;
    first = row;
    const shown = matching.slice(row, row + rowsPerPage);
    body.replaceChildren(...shown.map(r => el('tr', {click: () => String(getSelection()) || openDetail(r, matching)},
      columns.map(column => el('td', column.numeric ? 'number' : '', column.cell(r))))));
    status.textContent = shown.length ? `${whole.format(row + 1)}–${whole.format(row + shown.length)} of ${whole.format(matching.length)}` : 'No request matches';
    previous.ariaDisabled = String(row === 0);
    next.ariaDisabled = String(row + rowsPerPage >= matching.length);
  }

  return {
    elements: [page.runs.map(listingNote), el('div', 'card',
      el('div', 'controls', controls.elements, el('span', 'pager', status, previous, next)), controls.problem,
      el('div', 'scroll', el('table', 'requests', el('thead', '', el('tr', '', heads)), body)))],
    matching: () => matching,
    focus: () => controls.search.focus({preventScroll: true}),
    /** @param {View} view */
    show(view) {
      const address = addressOf({...view, open: ''});
      if (address === shownView) return;
      shownView = address;
      matching = controls.apply(view).sort(byField(view.sort));
      columns.forEach(({field}, i) => { heads[i].ariaSort = {[field]: 'ascending', [`-${field}`]: 'descending'}[view.sort] ?? null; });
      turnTo(0);
    },
    /** Turns to a request's row, and puts the keyboard there. @param {Listed} r */
    focusRow(r) {
      const position = matching.indexOf(r);
      if (position < 0) return;
      const row = position % rowsPerPage;
      if (position - row !== first) turnTo(position - row);
      body.rows[row].querySelector('button')?.focus();
    },
  };
}

/** @type {ReturnType<typeof newRequestTable>} */
let requestTable;
