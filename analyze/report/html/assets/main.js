// Puts the page together.

/** @param {Run} run */
function describeRun(run) {
  const models = commonestFirst(run.models).map(([name]) => name), {timeline} = run;
  return el('div', 'run', el('h1', '', badge(run), run.name), el('p', 'soft', [
    counted(run.summary.requests.total, 'request'),
    run.runs > 1 && `${run.runs} runs`,
    run.runs === 1 && timeline && `${duration(timeline.duration)} from ${timestamp(timeline.start_unix_ms).slice(0, 19)} UTC`,
    models.slice(0, 3).join(', ') + (models.length > 3 ? ' and other models' : ''),
  ].filter(Boolean).join(' · ')));
}

function main() {
  const {comparison} = page;
  requestTable = newRequestTable();
  addTo('heading', page.runs.map(describeRun));
  showEpisodes();
  addTo('faults', comparison && comparisonVerdict(comparison), el('div', 'grid halves', page.runs.map(faultsOf)));
  addTo('speed', comparison && changesCard(comparison), statedCard(), speedSection(), groupsSection(), scatterCards(), page.server && serverCard(page.server));
  addTo('time', timeSection());
  addTo('requests', requestTable.elements);
  addTo('about', `Made by tokentape ${page.version}. `,
    page.text ? 'This file holds prompts and output.' : 'This file holds no prompts or output; it does hold ids, model names, labels and file names.');
}
