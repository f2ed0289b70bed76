// The frame that all charts share: axes, legend, and a readout that follows the pointer or the arrow keys.

/**
 * @typedef {object} Spot something to point at, in pixels. With only x it is a column, and with only y a row.
 * @property {number} [x]
 * @property {number} [y]
 * @property {() => string[]} describe a heading, then lines
 * @property {() => void} [open]
 *
 * @typedef {object} Plot
 * @property {(value: number) => number} x
 * @property {(value: number) => number} y
 * @property {number} left @property {number} right @property {number} top @property {number} bottom
 * @property {(tag: string, attributes: Attributes, text?: string) => void} add
 * @property {Spot[]} spots
 *
 * @typedef {{name: string, x: Axis, y?: Axis, height: number, margin?: number, draw: (plot: Plot) => void}} Chart
 */

/** A chart that redraws itself to fit its width. @param {Chart} spec */
function chart(spec) {
  const box = el('div', {class: 'chart', tabindex: 0, role: 'application', 'aria-label': `${spec.name}. Use the arrow keys to read values.`});
  box.style.height = `${spec.height}px`;
  const readout = addReadout(box);
  new ResizeObserver(([{contentRect: {width}}]) => width > 0 && readout.watch(...drawChart(spec, width))).observe(box);
  return box;
}

/** @param {Chart} spec @param {number} width @returns {[SVGElement, Plot]} */
function drawChart({x, y, height, margin = 50, draw}, width) {
  const picture = svg('svg', {width, height, 'aria-hidden': 'true'});
  const left = y ? margin : 6, right = width - 6, top = y ? 24 : 16, bottom = height - 36;
  /** @type {Plot} */
  const plot = {
    left, right, top, bottom, x: scale(x, left, right), y: y ? scale(y, bottom, top) : Number, spots: [],
    add: (tag, attributes, text) => picture.append(svg(tag, attributes, text)),
  };
  if (y) {
    plot.add('text', {class: 'title', x: 0, y: 11}, y.title);
    let lastLabel = Infinity;
    for (const tick of y.ticks(Math.max(4, (bottom - top) / 24))) {
      plot.add('line', {class: 'grid', x1: left, x2: right, y1: plot.y(tick), y2: plot.y(tick)});
      if (lastLabel - plot.y(tick) < labelHeight) continue;
      lastLabel = plot.y(tick);
      plot.add('text', {class: 'end tick-label', x: left - 7, y: plot.y(tick) + 4}, tick ? y.label(tick) : '0');
    }
  }
  drawXLabels(plot, x, width);
  plot.add('line', {class: 'axis', x1: left, x2: right, y1: bottom, y2: bottom});
  plot.add('text', {class: 'title end', x: right, y: height - 3}, x.title);
  draw(plot);
  return [picture, plot];
}

const labelHeight = 14;
const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement('canvas').getContext('2d'));

/** Each label stays inside the picture, and one that would touch the last is left out. @param {Plot} plot @param {Axis} axis @param {number} width */
function drawXLabels(plot, axis, width) {
  const gap = 6;
  ruler.font = '11px Inter, system-ui, -apple-system, "Segoe UI", sans-serif';
  let free = 0;
  for (const tick of axis.ticks(Math.max(4, (plot.right - plot.left) / 76))) {
    const at = plot.x(tick);
    plot.add('line', {class: 'axis', x1: at, x2: at, y1: plot.bottom, y2: plot.bottom + 4});
    const text = tick || axis.title.includes('UTC') ? axis.label(tick) : '0';
    const length = ruler.measureText(text).width;
    const from = Math.min(Math.max(at - length / 2, 0), width - length);
    if (from < free) continue;
    plot.add('text', {class: 'tick-label', x: from, y: plot.bottom + 17}, text);
    free = from + length + gap;
  }
}

/** @param {HTMLElement} box */
function addReadout(box) {
  const tip = el('div', {class: 'tip', role: 'status'});
  /** @type {Plot} */
  let plot;
  /** @type {SVGElement | undefined} */
  let cursor;
  let current = -1;

  /** @param {number} index */
  function point(index) {
    const spot = plot.spots[current = index];
    cursor?.remove();
    tip.replaceChildren(...(spot?.describe() ?? []).map(line => el('div', '', line)));
    box.classList.toggle('opens', Boolean(spot?.open));
    if (!spot) return;
    const {x, y} = spot;
    cursor = x != null && y != null ? svg('circle', {class: 'cursor', cx: x, cy: y, r: 6})
      : svg('line', {class: y == null ? 'cursor' : 'cursor row', x1: x ?? plot.left, x2: x ?? plot.right, y1: y ?? plot.top, y2: y ?? plot.bottom});
    box.firstElementChild?.append(cursor);
    const beside = x ?? plot.right, fits = beside + 14 + tip.offsetWidth <= plot.right;
    tip.style.left = `${Math.max(0, fits ? beside + 14 : beside - 14 - tip.offsetWidth)}px`;
    tip.style.top = `${y == null ? 0 : y - tip.offsetHeight - 10}px`;
  }

  /** @param {MouseEvent} event */
  function pointAtNearest(event) {
    const corner = box.getBoundingClientRect(), x = event.clientX - corner.left, y = event.clientY - corner.top;
    const distances = plot.spots.map(spot => Math.hypot((spot.x ?? x) - x, (spot.y ?? y) - y));
    const least = Math.min(...distances);
    point(least < 40 ? distances.indexOf(least) : -1);
  }

  /** @param {KeyboardEvent} event */
  function keydown(event) {
    const last = plot.spots.length - 1;
    const next = {ArrowLeft: current - 1, ArrowUp: current - 1, ArrowRight: current + 1, ArrowDown: current + 1, Home: 0, End: last}[event.key];
    if (next != null) point(Math.min(Math.max(next, 0), last));
    else if (event.key === 'Enter') plot.spots[current]?.open?.();
    else return;
    event.preventDefault();
  }

  return {
    /** @param {SVGElement} picture @param {Plot} drawn */
    watch(picture, drawn) {
      if (!plot) {
        const click = (/** @type {MouseEvent} */ event) => { pointAtNearest(event); plot.spots[current]?.open?.(); };
        fill(box, {pointermove: pointAtNearest, click, keydown, pointerleave: () => point(-1), blur: () => point(-1)}, []);
      }
      plot = drawn;
      box.replaceChildren(picture, tip);
      point(-1);
    },
  };
}

/** A line that breaks where a value is unknown. A lone value shows as a dot. @param {Plot} plot @param {[number, Maybe][]} points @param {string} style */
function drawLine(plot, points, style) {
  const d = points.map(([x, y], i) => y == null ? '' : `${points[i - 1]?.[1] == null ? 'M' : 'L'}${plot.x(x).toFixed(1)},${plot.y(y).toFixed(1)}`);
  plot.add('path', {class: `line ${style}`, d: d.join('')});
  points.forEach(([x, y], i) => {
    if (y != null && points[i - 1]?.[1] == null && points[i + 1]?.[1] == null) plot.add('circle', {class: style, cx: plot.x(x), cy: plot.y(y), r: 2.5});
  });
}

/** @typedef {[style: string, name: string]} Key */

/** @param {Key[]} keys */
function legend(keys) {
  return el('ul', 'legend', keys.map(([style, name]) => el('li', '', el('i', style), name)));
}

/** @returns {Key[]} */
function runKeys() {
  return comparing ? page.runs.map(run => [run.colour, run.letter]) : [];
}

/** A titled card. @param {string} title @param {Key[]} keys @param {Child} body @param {Child} [note] */
function card(title, keys, body, note) {
  return el('figure', 'card', el('figcaption', '', el('h3', '', title), keys.length && legend(keys)), body, note && el('p', 'note', note));
}
