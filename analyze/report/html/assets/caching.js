// "What did it cost?": conversations, the prompt cache, and money.

/**
 * @typedef {{usd: number, requests: number, coverage: number}} Cost
 * @typedef {{cause: string, requests: number, tokens: number, cost: ?Cost, at?: string, meaning: string, remedy: string}} CacheBreaks
 * @typedef {{conversation: string, turns: number, cache_breaks: number, lost_tokens: number, cost: ?Cost}} Conversation
 * @typedef {object} Caching
 * @property {?number} hit_rate
 * @property {?number} coverage the share of ok requests that count their cached tokens
 * @property {?Cost} cost
 * @property {?{count: number, later_turns: number, top: Conversation[]}} conversations
 * @property {CacheBreaks[]} breaks
 */

/** A sum that leaves some requests out says so. @param {?Cost} [cost] */
function costText(cost) {
  if (!cost) return unknown;
  return cost.coverage < 1 ? `${dollars(cost.usd)} for ${share(cost.coverage, 1)}` : dollars(cost.usd);
}

function showCaching() {
  const {caching} = page;
  if (!caching) {
    removeSection('caching');
    return;
  }
  addTo('caching', cachingTotals(caching), caching.breaks.length > 0 && breaksCard(caching), conversationsCard(caching));
}

/** @param {Caching} caching */
function cachingTotals({cost, conversations, hit_rate: hitRate, coverage, breaks}) {
  /** @param {string} value @param {string} unit */
  const total = (value, unit) => el('p', 'big', value, el('small', '', unit));
  return el('div', 'card totals',
    el('div', 'grid four',
      total(dollars(cost?.usd), 'in all'),
      total(figure(conversations?.count ?? 0), 'conversations of several turns'),
      total(hitRate == null ? unknown : share(hitRate, 1), 'of prompt tokens cached'),
      total(hitRate == null ? unknown : figure(sum(breaks.map(b => b.tokens))), 'tokens lost to cache breaks')),
    el('p', 'note',
      !cost && 'Costs need --prices, with the models that are on the tape. ',
      cost && cost.coverage < 1 && el('b', '', `The cost covers ${counted(cost.requests, 'request')} (${share(cost.coverage, 1)}); the rest is unknown. `),
      coverage != null && coverage > 0 && coverage < 1 &&
        `Only ${share(coverage, 1)} of the ok requests count their cached tokens. Nothing is known of the rest.`,
      hitRate == null && 'No reply counts its cached tokens, so nothing is known of the cache.'));
}

/** @param {Caching} caching */
function breaksCard({breaks, cost}) {
  const rows = breaks.map(b => [
    listLink(b.cause, equals('cache_break', b.cause)), figure(b.requests), figure(b.tokens), ...cost ? [costText(b.cost)] : [],
    el('p', 'prose', b.meaning, b.at && [' The worst first differs at ', el('code', '', b.at), '.'], ` ${b.remedy}`)]);
  return card('Why the prompt cache missed', [], figuresTable('Cache breaks', ['Cause', 'Turns', 'Tokens lost', ...cost ? ['Added cost'] : [], ''], rows),
    'tokentape show gives the characters that changed.');
}

/** @param {Caching} caching */
function conversationsCard({conversations, cost}) {
  if (!conversations) return null;
  const rows = conversations.top.map(c => [
    listLink(el('span', 'clip', c.conversation), equals('conversation', c.conversation)),
    figure(c.turns), figure(c.cache_breaks), figure(c.lost_tokens), ...cost ? [costText(c.cost)] : []]);
  return card(cost ? 'The costliest conversations' : 'The conversations that lost most, and the longest', [],
    figuresTable('Conversations', ['Conversation', 'Turns', 'Cache breaks', 'Tokens lost', ...cost ? ['Cost'] : []], rows),
    'tokentape show --conversation prints one as a transcript.');
}
