// Charts with a dot for each request of the sample.

const mostDots = 1500;

/** @typedef {(r: Listed) => Maybe} Reading */

/** The ok requests of a fair sample that have both values. @param {Reading} x @param {Reading} y */
function dotsOf(x, y) {
  return page.runs.flatMap(run => {
    const usable = run.requests.filter(r => r.sampled && r.result === 'ok' && x(r) && y(r));
    const every = Math.ceil(usable.length / mostDots);
    return usable.filter((_, i) => i % every === 0).map(r => ({r, x: Number(x(r)), y: Number(y(r))}));
  }).sort((a, b) => a.x - b.x);
}

/** @param {Plot} plot @param {ReturnType<typeof dotsOf>} dots @param {(r: Listed) => string[]} describe */
function drawDots(plot, dots, describe) {
  const few = dots.length < 100;
  for (const dot of dots) {
    const x = plot.x(dot.x), y = plot.y(dot.y);
    plot.add('circle', {class: `dot ${dot.r.run.colour} ${few ? 'few' : ''}`, cx: x, cy: y, r: few ? 3.5 : 2});
    plot.spots.push({x, y, describe: () => [dot.r.id, ...describe(dot.r)], open: () => openDetail(dot.r, dots.map(d => d.r))});
  }
}

/** @param {unknown[]} dots */
function dotsNote(dots) {
  const ok = sum(page.runs.map(run => run.summary.requests.ok));
  return `A dot is a request${dots.length < ok ? `; ${whole.format(dots.length)} of ${whole.format(ok)} are drawn` : ''}.`;
}

function promptLengthCard() {
  const dots = dotsOf(r => r.input, r => r.ttft);
  if (dots.every(dot => dot.x === dots[0].x)) return null;
  const medians = page.runs.map(run => run.by_prompt.filter(band => band.n >= 5));
  const x = logAxis([...dots.map(d => d.x), ...medians.flat().map(band => band.tokens)], 'input tokens', v => compact.format(v));
  const y = logAxis([...dots.map(d => d.y), ...medians.flat().map(band => band.ttft)], 'TTFT', duration);
  const hasMedian = medians.some(bands => bands.length > 1);
  const picture = chart({name: 'TTFT against prompt length', x, y, height: 260, draw(plot) {
    drawDots(plot, dots, r => [`${figure(r.input)} input tokens`, `TTFT ${duration(r.ttft)}`]);
    if (hasMedian) page.runs.forEach((run, i) => drawLine(plot, medians[i].map(band => [band.tokens, band.ttft]), comparing ? `${run.colour} heavy` : 'ink'));
  }});
  return card('TTFT against prompt length', runKeys(), picture,
    [dotsNote(dots), hasMedian && ' The line is the median of all requests; dots far above it waited for something other than their prompt.']);
}

/** @param {'prefill' | 'total'} claimed @param {'ttft' | 'e2e'} observed */
function claimCard(claimed, observed) {
  const dots = dotsOf(r => r[claimed], r => r[observed]);
  if (!dots.length) return null;
  const values = dots.flatMap(d => [d.x, d.y]), {name} = latencies[observed];
  const x = logAxis(values, `${claimed} time that the server claims`, duration), y = logAxis(values, `observed ${name}`, duration);
  const title = `Claimed ${claimed} against observed ${name}`;
  const picture = chart({name: title, x, y, height: 260, draw(plot) {
    drawLine(plot, [[x.min, y.min], [x.max, y.max]], 'guide');
    drawDots(plot, dots, r => [`claimed ${duration(r[claimed])}`, `observed ${duration(r[observed])}`]);
  }});
  return card(title, runKeys(), picture, `${dotsNote(dots)} On the diagonal the two agree; height above it is time in a queue or on the network.`);
}

function scatterCards() {
  return el('div', 'grid fit', promptLengthCard(), claimCard('prefill', 'ttft'), claimCard('total', 'e2e'));
}
