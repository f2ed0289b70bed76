// Opening, turning and closing the view of one request, and where the keyboard goes then.

const dialog = /** @type {HTMLDialogElement} */ (document.getElementById('detail'));

/** The request that is open, and those that Previous and Next go through. @type {{request?: Listed, among: Listed[]}} */
const opened = {among: []};

/** @param {Listed} r @param {Listed[]} among */
function openDetail(r, among) {
  opened.among = among;
  changeView({open: r.key}, dialog.open);
}

/** Makes the dialog agree with the address. @param {string} key */
function showDetail(key) {
  const r = key ? page.runs.flatMap(run => run.requests).find(r => r.key === key) : undefined;
  if (r === opened.request) return;
  const last = opened.request;
  opened.request = r;
  if (!r) {
    dialog.close();
    // The browser has put the keyboard back where it was. In the table, it should follow the request that was seen last.
    const cameFromTable = document.activeElement === document.body || document.activeElement?.closest('.requests, dialog');
    if (last && cameFromTable) requestTable.focusRow(last);
    return;
  }
  if (!opened.among.includes(r)) opened.among = requestTable.matching().includes(r) ? requestTable.matching() : [r];
  const focused = [...dialog.querySelectorAll('header button')].indexOf(/** @type {Element} */ (document.activeElement));
  dialog.replaceChildren(el('div', '', detailHeader(r), detailOf(r)));
  if (!dialog.open) dialog.showModal();
  /** @type {HTMLElement} */ (dialog.querySelectorAll('header button')[focused] ?? dialog.querySelector('h2')).focus();
}

/** @param {Listed} r */
function detailHeader(r) {
  const {among} = opened;
  /** @param {string} name @param {Listed | undefined} other */
  const turn = (name, other) => el('button', {type: 'button', 'aria-disabled': String(!other), click: () => other && openDetail(other, among)}, name);
  const at = among.indexOf(r);
  return el('header', '',
    el('h2', {id: 'detail-title', tabindex: -1}, badge(r.run), r.id),
    el('span', 'pager', among.length > 1 && [turn('Previous', among[at - 1]), turn('Next', among[at + 1])],
      el('button', {type: 'button', click: closeDetail}, 'Close')));
}

function closeDetail() {
  changeView({open: ''});
}

function prepareDialog() {
  dialog.addEventListener('cancel', event => {
    event.preventDefault();
    closeDetail();
  });
  // A browser may close it without asking.
  dialog.addEventListener('close', () => !dialog.open && opened.request && closeDetail());
  // The second half of the double click that opened it lands on the backdrop, and so does a selection that was dragged out.
  let pressedOutside = false;
  dialog.addEventListener('mousedown', event => {
    pressedOutside = event.target === dialog && event.detail < 2;
    if (event.detail > 1 && event.target === dialog) event.preventDefault();
  });
  dialog.addEventListener('click', event => pressedOutside && event.target === dialog && closeDetail());
}

/** A command with a button that copies it. @param {string} command */
function copyable(command) {
  const code = el('code', '', command);
  const button = el('button', {type: 'button', 'aria-live': 'polite', async click() {
    try {
      await navigator.clipboard.writeText(command);
      button.textContent = 'Copied';
    } catch {
      // A page on a plain http:// address has no clipboard.
      getSelection()?.selectAllChildren(code);
      button.textContent = 'Selected';
    }
  }}, 'Copy');
  return el('div', 'command', code, button);
}
