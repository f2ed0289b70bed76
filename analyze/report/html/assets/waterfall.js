// The waterfall: a window of consecutive requests, one bar each.

const waterfallRows = 48;

/** @typedef {Listed & {start: number, e2e: number}} Placed */

/** @param {Run} run */
function waterfall(run) {
  const origin = run.timeline?.start_unix_ms ?? 0;
  const within = (/** @type {number} */ time) => time > -1 && time < (run.timeline?.duration ?? 0) + 1;
  const rows = /** @type {Placed[]} */ (run.requests.filter(r => r.start != null && r.e2e != null && within(r.start - origin)))
    .sort((a, b) => a.start - b.start);
  const last = Math.max(0, rows.length - waterfallRows);
  const body = el('div'), place = el('span', 'soft');
  const slider = el('input', {type: 'range', min: 0, max: last, 'aria-label': 'First request of the waterfall', input: draw});
  const aligned = el('input', {type: 'checkbox', change: draw});

  function draw() {
    const shown = rows.slice(slider.valueAsNumber, slider.valueAsNumber + waterfallRows);
    place.textContent = `from ${elapsed(Math.max(0, shown[0].start - origin))} into the run`;
    body.replaceChildren(waterfallChart(shown, aligned.checked));
  }

  /** @param {number} time since the run's start */
  function moveTo(time) {
    // The two times were rounded differently.
    const first = rows.findIndex(r => r.start - origin >= time - 0.01);
    slider.valueAsNumber = first < 0 ? last : first;
    draw();
    if (run === page.runs[0]) body.scrollIntoView({block: 'nearest'});
  }

  if (!rows.length) return {card: null, moveTo() {}};
  // One that ended badly without a token has waited all its life.
  const waitOf = (/** @type {Placed} */ r) => r.ttft ?? (r.result === 'ok' ? 0 : r.e2e);
  const worst = rows.reduce((best, r, i) => waitOf(r) > waitOf(rows[best]) ? i : best, 0);
  slider.valueAsNumber = Math.max(0, worst - waterfallRows / 2);
  // Where requests are far apart for their length, a common clock leaves only slivers.
  const opening = rows.slice(slider.valueAsNumber, slider.valueAsNumber + waterfallRows);
  aligned.checked = opening[opening.length - 1].start - opening[0].start > 30 * Math.max(...opening.map(r => r.e2e));
  draw();
  return {moveTo, card: card(`Waterfall${run.letter && ` of ${run.letter}`}`,
    [['waiting', 'before the first output'], [run.colour, 'output'], ['failed', 'failed'], ['cancelled', 'unfinished'], ['warning round', 'finding']],
    [el('div', 'controls', last > 0 && [slider, place], el('label', '', aligned, 'Align starts')), body],
    last > 0 && `It opens around the longest wait${listsAll(run) ? '' : ', and has only the requests that this page lists'}.`)};
}

/** @param {Placed[]} rows @param {boolean} aligned */
function waterfallChart(rows, aligned) {
  const pitch = rows.length > 20 ? 7 : 14;
  const startOf = (/** @type {Placed} */ r) => aligned ? 0 : r.start - rows[0].start;
  const x = elapsedAxis(1.02 * Math.max(...rows.map(r => startOf(r) + r.e2e)), aligned ? 'time since each request’s start' : 'time since the first of these started');
  return chart({name: 'Waterfall of requests', x, height: rows.length * pitch + 56, draw(plot) {
    rows.forEach((r, i) => {
      const y = plot.top + i * pitch, height = pitch - 2, start = startOf(r), end = plot.x(start + r.e2e);
      const output = plot.x(start + (r.ttft ?? r.e2e));
      const style = r.result === 'ok' ? r.run.colour : r.result === 'failed' ? 'failed' : 'cancelled';
      plot.add('rect', {class: 'waiting', x: plot.x(start), width: Math.max(output - plot.x(start), 0), y, height});
      plot.add('rect', {class: style, x: output, width: Math.max(end - output, 2), y, height});
      if (tagsOf(r).includes('faulty')) plot.add('circle', {class: 'warning', cx: end + 7, cy: y + height / 2, r: 3});
      plot.spots.push({y: y + height / 2, open: () => openDetail(r, rows),
        describe: () => [r.id, `${r.cause ?? r.result} · TTFT ${duration(r.ttft)} · E2E ${duration(r.e2e)}`, ...r.findings ?? []]});
    });
  }});
}
