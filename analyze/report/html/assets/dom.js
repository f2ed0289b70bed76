// Elements are built from nodes and strings, never from markup, so text from a tape stays text.

/** @typedef {Node | string | false | null | undefined | 0} Leaf */
/** @typedef {Leaf | (Leaf | Leaf[])[]} Child */
/** @typedef {Record<string, string | number | false | undefined | ((event: any) => void)>} Attributes */

/**
 * A function among the attributes listens for the event of that name.
 * @template {Element} E
 * @param {E} element @param {Attributes | string} attributes or else a class @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(typeof attributes === 'string' ? {class: attributes} : attributes)) {
    if (typeof value === 'function') element.addEventListener(name, value);
    else if (value || value === 0) element.setAttribute(name, String(value));
  }
  for (const child of children.flat(2)) if (child) element.append(child);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag @param {Attributes | string} attributes @param {Child[]} children
 */
function el(tag, attributes = '', ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
function svg(tag, attributes, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/** @param {string} id @param {Child[]} children */
function addTo(id, ...children) {
  return fill(/** @type {HTMLElement} */ (document.getElementById(id)), '', children);
}

/** @param {string} text @param {() => void} click */
function link(text, click) {
  return el('button', {class: 'link', type: 'button', click}, text);
}

/** The letter of a run in a comparison. @param {Run} run */
function badge(run) {
  return run.letter && el('span', `badge ${run.colour}`, run.letter);
}

/** A table whose first column names its rows. @param {string} label @param {Child[]} head @param {Child[][]} rows */
function figuresTable(label, head, rows) {
  return el('div', {class: 'scroll', tabindex: 0, role: 'region', 'aria-label': label}, el('table', 'figures',
    el('thead', '', el('tr', '', head.map(cell => el('th', {scope: 'col'}, cell)))),
    el('tbody', '', rows.map(([name, ...cells]) => el('tr', '', el('th', {scope: 'row'}, name), cells.map(cell => el('td', '', cell)))))));
}
