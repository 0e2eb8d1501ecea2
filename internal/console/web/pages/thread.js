import { api, path } from '../lib/api.js';
import { address, h } from '../lib/dom.js';
import { compact, dollars, percent, plural, shortID, when } from '../lib/format.js';
import { foldsCard, searchCard } from '../parts/content.js';
import { ask, dangerButton, dialog } from '../parts/dialog.js';
import { notesCard, sizeCard } from '../parts/notes.js';
import { settingsForm } from '../parts/settings.js';
import { showSharing } from '../parts/sharing.js';
import { turnCards } from '../parts/turns.js';
import { button, notice, page, region, row, stats, toast } from '../parts/ui.js';

function describe({ kind, at, turns }) {
  const listed = `${turns.length === 1 ? 'turn' : 'turns'} ${turns.join(', ')}`;
  if (kind === 'reset') return 'undo all folds and pins';
  if (kind !== 'fold') return `${kind} ${listed}`;
  return `fold ${typeof at === 'number' ? `before turn ${at}` : 'all finished work'}${turns.length ? ` and pin ${listed}` : ''}`;
}

function actions(id, changed, share) {
  return row(
    button('Fold now', () => api.post`threads/${id}/fold`({ at: 'latest' }).then(changed), { class: 'primary' }),
    share,
    button('Reset', () => ask({
      title: 'Undo all folds and pins?', about: 'The next request goes whole, as far as the window allows, and writes the cache anew.',
      label: 'Reset', submit: () => api.post`threads/${id}/reset`(), done: changed,
    })),
    button('Settings', () => dialog('Settings of this thread', "An empty field follows the user's setting.",
      (close) => [settingsForm(path`threads/${id}/settings`), row(button('Close', close))], 'wide')),
    dangerButton('Delete', 'Delete this thread?', 'The gateway forgets its folds and messages. The client keeps its own copy.',
      () => api.delete`threads/${id}`(), () => { location.hash = address(['threads']); }));
}

export function threadPage({ me, id, query }) {
  if (query.has('shared')) return page(`Thread ${shortID(id)}`, 'Its owner has shared it with you.', [], searchCard(id), foldsCard(id));
  const about = h('span');
  const changed = () => body.reload().then(() => toast("Done. It applies from the thread's next request."));
  const share = button('Share', () => showSharing(id));
  const controls = Object.assign(actions(id, changed, share), { hidden: true });
  // These cards outlive a reload, which changes nothing in them.
  let size, rest;
  const body = region(async () => {
    const thread = await api.get`threads/${id}`();
    const { total } = await api.get`usage`({ thread: thread.id, by: 'thread' });
    const { estimate, original, window: limit } = thread;
    const calls = (more) => api.get`usage/calls`({ thread: thread.id, ...more });
    const owner = thread.user === me.name;
    const [picture, turns] = turnCards(thread, owner, changed);
    about.replaceChildren(`${thread.user} · ${thread.model} · active `, when(thread.updated_at));
    controls.hidden = false;
    share.hidden = !owner;
    size ??= sizeCard(calls);
    rest ??= [owner ? [searchCard(id), foldsCard(id)] : notice('quiet', `Only ${thread.user}, and those with whom they share it, can read what was said.`), notesCard(calls)];
    return [
      thread.pending.length > 0 && notice('warn', `Waiting for the next request: ${thread.pending.map(describe).join('; ')}.`),
      stats(
        ['Prompt tokens', compact(estimate), limit ? `${percent(estimate / limit)} of the window` : 'The window is unknown'],
        ['Folded away', percent(Math.max(0, 1 - estimate / original) || 0), `of ${compact(original)} tokens`],
        ['Spend', dollars(total.dollars), `${plural(total.calls, 'call')}, ${percent(total.cache_hit_rate)} cached`],
        ['Saved, estimated', dollars(total.saved), 'Net of cache rewrites', total.saved > 0 ? 'good' : null]),
      picture, size, turns, rest,
    ];
  });
  return page(`Thread ${shortID(id)}`, about, controls, body);
}
