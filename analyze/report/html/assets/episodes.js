// "Why was it slow?": each episode with its evidence, and a timeline of its streams.

/**
 * @typedef {[from: number, to: number]} Interval
 * @typedef {{id: string, waiting: Interval, producing: Interval, stalls?: Interval[], culprit?: boolean, unserved?: boolean}} Lane
 *
 * @typedef {object} Episode
 * @property {string} cause
 * @property {string} when
 * @property {string} harm
 * @property {string} [culprit]
 * @property {string[]} evidence
 * @property {string} remedy
 * @property {string[]} commands
 * @property {number} start_unix_ms where the drawing begins; its other times count from there
 * @property {number} length
 * @property {Interval} during
 * @property {Lane[]} lanes
 * @property {number} streams how many requests the lanes were chosen from
 *
 * @typedef {{verdict: string, episodes: Episode[], episode_count: number, notes: string[]}} Explanation
 */

/** Without an episode the section goes, and the verdict stands over the charts of time. */
function showEpisodes() {
  const {explanation} = page;
  const notes = (explanation?.notes ?? []).map(text => el('p', 'caveat', text));
  if (!explanation?.episodes.length) {
    removeSection('episodes');
    addTo('time', explanation && el('div', 'card calm', el('h3', '', explanation.verdict), notes));
    return;
  }
  const more = explanation.episode_count - explanation.episodes.length;
  addTo('episodes', explanation.episodes.map(episodeCard),
    more > 0 && el('p', 'caveat', `And ${counted(more, 'smaller episode')}; tokentape explain --format json lists them all.`), notes);
}

/** @param {Episode} episode */
function episodeCard(episode) {
  const heading = el('header', '',
    el('span', 'pill warning', episode.cause),
    el('h3', '', episode.harm),
    el('span', 'soft', `${episode.when} UTC`));
  const account = el('div', 'account',
    episode.culprit && el('p', 'culprit', el('b', '', 'Culprit: '), listLink(el('code', '', episode.culprit), episode.culprit)),
    el('ul', '', episode.evidence.map(text => el('li', '', text))),
    el('p', '', el('b', '', 'What to do: '), episode.remedy),
    el('details', '', el('summary', 'soft', 'Check it yourself'), episode.commands.map(copyable)));
  return el('article', {class: 'card episode', 'data-cause': episode.cause}, heading, account, episodeFigure(episode));
}

/** @param {Episode} episode */
function episodeFigure(episode) {
  const {lanes, streams} = episode;
  /** @type {Key[]} */
  const keys = [['waiting', 'waiting'], ['first', 'producing']];
  if (lanes.some(lane => lane.stalls)) keys.push(['warning', 'stalled']);
  if (lanes.some(lane => lane.unserved)) keys.push(['failed round', 'failed or gave up']);
  if (lanes.some(lane => lane.culprit)) keys.push(['blamed', 'the culprit’s']);
  const note = lanes.length < streams
    ? `One bar each for ${whole.format(lanes.length)} of the ${counted(streams, 'request')} in this time.`
    : 'One bar for each request in this time.';
  return el('figure', '', legend(keys), lanesChart(episode), el('p', 'note', `${note} The episode is shaded.`));
}

/** @param {Episode} episode */
function lanesChart({cause, lanes, length, during, start_unix_ms: start}) {
  const pitch = Math.min(12, Math.max(3, Math.floor(280 / lanes.length)));
  const x = elapsedAxis(length, `time since ${timestamp(start).slice(0, 21)}`);
  const listed = new Map(page.runs[0].requests.map(r => [r.id, r]));
  return chart({name: `Streams around the ${cause} episode`, x, height: lanes.length * pitch + 56, draw(plot) {
    const from = plot.x(during[0]);
    plot.add('rect', {class: 'during', x: from, width: plot.x(during[1]) - from, y: plot.top - 4, height: plot.bottom - plot.top + 4});
    lanes.forEach((lane, i) => {
      const top = plot.top + i * pitch;
      drawLane(plot, lane, top, pitch - 1);
      const request = listed.get(lane.id);
      plot.spots.push({y: top + pitch / 2, describe: () => describeLane(lane), open: request && (() => openDetail(request, [request]))});
    });
  }});
}

/** @param {Plot} plot @param {Lane} lane @param {number} y @param {number} height */
function drawLane(plot, lane, y, height) {
  /** @param {string} style @param {Interval} interval */
  function bar(style, [from, to]) {
    if (to > from) plot.add('rect', {class: style, x: plot.x(from), width: Math.max(plot.x(to) - plot.x(from), 1), y, height});
  }
  bar(lane.culprit ? 'blamed faint' : 'waiting', lane.waiting);
  bar(lane.culprit ? 'blamed' : 'first', lane.producing);
  for (const stall of lane.stalls ?? []) bar('warning', stall);
  if (lane.unserved) plot.add('circle', {class: 'failed', cx: plot.x(lane.producing[1]), cy: y + height / 2, r: Math.max(2, height / 2)});
}

/** Times are those within the drawing, which may cut a request at either end. @param {Lane} lane */
function describeLane(lane) {
  const length = (/** @type {Interval} */ [from, to]) => to - from;
  const stalled = sum((lane.stalls ?? []).map(length));
  return [
    lane.id,
    `in view: waiting ${duration(length(lane.waiting))}, producing ${duration(length(lane.producing) - stalled)}`,
    stalled > 0 ? `stalled ${duration(stalled)}` : '',
    lane.unserved ? 'failed or gave up' : '',
    lane.culprit ? 'one of the culprit’s' : '',
  ];
}
