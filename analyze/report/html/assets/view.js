// What the reader is looking at. It lives in the address, so that Back works and a view can be sent to someone.

/**
 * @typedef {object} View
 * @property {string} where the filter
 * @property {string} kind one of the tags of table.js
 * @property {string} run A or B
 * @property {string} sort a field, with - in front for the greatest first
 * @property {string} open the key of the request that is open
 */

/** @type {View} */
const plainView = {where: '', kind: '', run: '', sort: '', open: ''};

/** @returns {View} */
function currentView() {
  const written = new URLSearchParams(location.hash.slice(1));
  const view = {...plainView};
  for (const name of /** @type {(keyof View)[]} */ (Object.keys(view))) view[name] = written.get(name) ?? '';
  return view;
}

/** @param {View} view */
function addressOf(view) {
  return `#${new URLSearchParams(Object.entries(view).filter(([, value]) => value))}`;
}

/** With `replace`, the change is no step of its own for Back. @param {Partial<View>} change */
function changeView(change, replace = false) {
  const address = addressOf({...currentView(), ...change});
  if (address !== addressOf(currentView())) history[replace ? 'replaceState' : 'pushState'](null, '', address);
  showView();
}

function showView() {
  const view = currentView();
  requestTable.show(view);
  showDetail(view.open);
}

function goToRequests() {
  document.getElementById('requests')?.scrollIntoView();
  requestTable.focus();
}

/**
 * A link to the requests that meet a condition. It is plain text if the page cannot test that.
 * @param {Child} text @param {string | undefined} where @param {Run} [run]
 */
function listLink(text, where, run) {
  if (!where || !isTestable(where)) return el('span', '', text);
  const view = {...plainView, where, run: run?.letter ?? ''};
  /** @param {MouseEvent} event */
  function click(event) {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    changeView(view);
    goToRequests();
  }
  return el('a', {href: addressOf(view), title: `List the requests with ${where}`, click}, text);
}

/** @param {string} where */
function isTestable(where) {
  try {
    return Boolean(parseConditions(where));
  } catch {
    return false;
  }
}

/** Both conditions. The language has no brackets, so the second goes into each of the first's alternatives. @param {string | undefined} where @param {string} also */
function both(where, also) {
  if (!where) return undefined;
  const alternatives = where.match(/(?:"[^"]*"|'[^']*'|(?! or ).)+(?= or |$)/gs) ?? [];
  return alternatives.map(conditions => `${conditions.replace(/^or /, '')} and ${also}`).join(' or ');
}

function followAddress() {
  addEventListener('popstate', showView);
  // A section's link would replace the view in the address.
  for (const anchor of document.querySelectorAll('nav a')) {
    anchor.addEventListener('click', event => {
      event.preventDefault();
      const section = /** @type {HTMLElement} */ (document.querySelector(anchor.getAttribute('href') ?? ''));
      section.tabIndex = -1;
      section.focus({preventScroll: true});
      section.scrollIntoView();
    });
  }
  showView();
  if (addressOf(currentView()) !== '#') document.getElementById('requests')?.scrollIntoView();
}
