// A thread's turns, as a picture and as a table.
import { api } from '../lib/api.js';
import { h, svg } from '../lib/dom.js';
import { compact, plural, when, words } from '../lib/format.js';
import { legend, share } from './chart.js';
import { showDetail } from './content.js';
import { table } from './table.js';
import { badge, button, card, row, soft } from './ui.js';

/** Draws each turn as wide as its tokens. A click on one calls choose(index). */
function picture({ turns, original, estimate }, choose) {
  const total = turns.reduce((sum, turn) => sum + turn.tokens, 0) || 1;
  const states = [...new Set(turns.map((turn) => turn.state))];
  const tally = (state) => `${turns.filter((turn) => turn.state === state).length} ${words(state)}`;
  let x = 0;
  const blocks = turns.map((turn, i) => {
    const width = turn.tokens / total;
    const box = { x: share(x), width: share(width), height: 64, rx: 5 };
    x += width;
    return svg('g', { class: turn.state, onclick: () => choose(i) },
      svg('title', {}, `Turn ${turn.turn}: ${words(turn.state)}, ${compact(turn.tokens)} tokens`),
      svg('rect.mark', box),
      turn.state.endsWith('folded') && svg('rect', { ...box, height: turn.state === 'folded' ? 64 : 32, fill: 'url(#pleats)' }),
      width > 0.03 && svg('text', { x: share(x - width / 2), y: 80, 'text-anchor': 'middle' }, turn.turn));
  });
  return [
    svg('svg.strip', { class: turns.length > 80 && 'dense', role: 'img', 'aria-label': `Turns drawn to size: ${states.map(tally).join(', ')}` },
      svg('pattern', { id: 'pleats', width: 8, height: 8, patternUnits: 'userSpaceOnUse' }, svg('rect.crease', { width: 4, height: 8 })), blocks),
    h('div.excerpt', {},
      svg('svg.sent.accent', { 'aria-hidden': 'true' }, svg('rect.mark', { width: share(Math.min(1, estimate / original || 0)), height: '100%' })),
      h('div.head', {}, soft(`The model got ${compact(estimate)} of the client's ${compact(original)} tokens.`),
        legend(states.map((state) => [tally(state), state])))),
  ];
}

/** Whether a turn is pinned, once the waiting changes have applied. */
function willBePinned({ pinned, pending }, turn) {
  return pending.reduce((is, { kind, turns }) => {
    if (kind === 'reset') return false;
    return turns.includes(turn) ? kind !== 'release' : is;
  }, pinned.includes(turn));
}

/** Returns the cards of the picture and of the table. changed() is called after a fold or a pin. */
export function turnCards(thread, owner, changed) {
  const { id } = thread;
  const actions = ({ turn, state }) => {
    const act = (label, call) => button(label, call, { 'aria-label': `${label} turn ${turn}` });
    const held = state !== 'compacted';
    return row(
      held && turn > thread.cut_turn && act('Fold before', () => api.post`threads/${id}/fold`({ at: turn }).then(changed)),
      held && (willBePinned(thread, turn)
        ? act('Release', () => api.delete`threads/${id}/pins/${turn}`().then(changed))
        : act('Pin', () => api.put`threads/${id}/pins/${turn}`().then(changed))),
      owner && act('Read', () => showDetail(id, `t${turn}`, `Turn ${turn}`)));
  };
  const list = table('Turns', [
    ['Turn', (t) => t.turn],
    ['State', (t) => badge(words(t.state), t.state)],
    ['Tokens', (t) => compact(t.tokens), 'number'],
    ['Steps', (t) => t.steps, 'number'],
    ['Tools', (t) => soft(t.tools.map((tool) => `${tool.name} ×${tool.calls}`).join(', ')), 'wrap'],
    ['Started', (t) => when(t.at)],
    ['', actions, 'number'],
  ], thread.turns.toReversed());
  const choose = (i) => Object.assign(list.querySelector('tbody').rows[thread.turns.length - 1 - i], { tabIndex: -1 }).focus();
  return [
    card({ title: 'Shape of the conversation', about: `${plural(thread.turns.length, 'turn')}, each drawn to its size as the client sends it.` }, picture(thread, choose)),
    card({ title: 'Turns', about: 'Newest first. A pinned turn goes whole, even if it was folded.' }, h('div.tall', {}, list)),
  ];
}
