// Puts the page together.

const mostModelsNamed = 6;

/** @param {Run} run */
function describeRun(run) {
  const {timeline} = run;
  const facts = [
    counted(run.summary.requests.total, 'request'),
    run.runs > 1 && `${run.runs} runs`,
    run.runs === 1 && timeline && `${duration(timeline.duration)} from ${timestamp(timeline.start_unix_ms).slice(0, 19)} UTC`,
  ];
  return el('div', 'run',
    el('h1', '', badge(run), run.name),
    el('p', 'soft', facts.filter(Boolean).join(' · '), run.models.slice(0, mostModelsNamed).map(model => modelLinks(run, model)),
      run.models.length > mostModelsNamed && ' · and other models'),
    run.chosen_by && el('p', 'caveat chosen', 'This is a part of the input, chosen by ', el('code', '', run.chosen_by)));
}

/** @param {Run} run @param {Model} model */
function modelLinks(run, {name, where, failed}) {
  return el('span', 'model', ' · ', listLink(name, where, run),
    failed > 0 && [' (', listLink(`${whole.format(failed)} failed`, both(where, 'result=failed'), run), ')']);
}

/** @param {string} id */
function removeSection(id) {
  document.querySelectorAll(`#${id}, nav a[href="#${id}"]`).forEach(element => element.remove());
}

function main() {
  const {comparison, tool} = page;
  requestTable = newRequestTable();
  addTo('heading', page.runs.map(describeRun), tool && el('p', 'caveat', `The figures are as ${tool.name} would measure them.`));
  showEpisodes();
  addTo('faults', comparison && comparisonVerdict(comparison), el('div', 'grid halves', page.runs.map(faultsOf)));
  addTo('speed', comparison && changesCard(comparison), statedCard(), speedSection(), definitionsCards(), groupsSection(), scatterCards(),
    page.server && serverCard(page.server));
  showCaching();
  addTo('time', timeSection());
  addTo('requests', requestTable.elements);
  addTo('about', `Made by tokentape ${page.version}. `,
    page.text ? 'This file holds prompts and output.' : 'This file holds no prompts or output; it does hold ids, model names, labels and file names.');
  prepareDialog();
  followAddress();
}
