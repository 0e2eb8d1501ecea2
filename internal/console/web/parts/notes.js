// A thread's requests: their sizes and their notes.
import { h } from '../lib/dom.js';
import { compact, count, dollars, plural, when, words } from '../lib/format.js';
import { chart } from './chart.js';
import { dialog } from './dialog.js';
import { pagedTable } from './table.js';
import { badge, button, card, empty, region, row, soft } from './ui.js';

const reasons = {
  host: 'A fold, pin or reset applied',
  cost: 'Cut, since it paid for itself',
  cold: 'Cut for free after a pause',
  markers: 'Cache markers moved',
  rolling: 'Cut, since old turns passed the budget',
  limit: 'Cut near the limit',
  epoch: 'The client compacted',
  strip: 'Thinking stripped',
  handoff: 'Handoff attached',
  recall: '',
};

function happened({ note, purpose }) {
  const n = note ?? {};
  return [
    purpose !== 'messages' && words(purpose), n.side && 'Side call', reasons[n.edit] ?? n.edit,
    n.recalled && `${plural(n.recalled, 'excerpt')} recalled`, n.fit === 'over' && `Does not fit (${n.stuck})`,
    n.degraded && 'Sent without the database', n.retried && `Retried: ${words(n.retried.join(', '))}`,
    n.failover && `Moved to another key: ${words(n.failover)}`,
  ].filter(Boolean).join(' · ') || soft('No new edit');
}

const noCalls = () => empty('No requests on record', 'They are recorded a moment after they end.');

/** get(query) fetches a page of the thread's calls. */
export function sizeCard(get) {
  return card({ title: 'Prompt size', about: 'Estimated tokens of each recent request.' }, region(async () => {
    const { calls } = await get({ limit: 500 });
    const notes = calls.filter((c) => c.purpose === 'messages' && c.note?.original && !c.note.side).map((c) => c.note).reverse();
    if (!notes.length) return noCalls();
    const last = notes.at(-1);
    return chart({
      summary: `Prompt size over ${plural(notes.length, 'request')}. The last had ${count(last.estimate)} tokens, and ${count(last.original)} without folding.`,
      across: 'Request', labels: notes.map((_, i) => String(i + 1)), format: compact,
      series: [
        { name: 'Without folding', tone: 'quiet', values: notes.map((n) => n.original) },
        { name: 'With folding', tone: 'accent', values: notes.map((n) => n.estimate) },
      ],
    });
  }));
}

export function notesCard(get) {
  const show = (call) => dialog('Note', call.request_id, (close) =>
    [h('pre', { tabindex: 0 }, JSON.stringify(call.note, null, 2)), row(button('Close', close))], 'wide');
  return card({ title: 'Notes', about: 'What the gateway did to each request, newest first.' }, pagedTable({
    label: 'Notes', get, field: 'calls', limit: 10, none: noCalls(),
    columns: [
      ['When', (c) => when(c.started_at)],
      ['Sent', (c) => (c.status === 200 ? badge(c.note?.action || 'pass', c.note?.action === 'compact' ? 'good' : 'quiet') : badge(c.status || 'no reply', 'bad'))],
      ['What happened', happened, 'wrap'],
      ['Tokens', (c) => Boolean(c.note?.original) && `${compact(c.note.estimate)} of ${compact(c.note.original)}`, 'number'],
      ['Cost', (c) => dollars(c.dollars), 'number'],
      ['Saved', (c) => dollars(c.saved), 'number'],
      ['', (c) => button('Note', () => show(c)), 'number'],
    ],
  }));
}
