import { api } from '../lib/api.js';
import { h, link } from '../lib/dom.js';
import { compact, percent, shortID, when } from '../lib/format.js';
import { meter } from '../parts/chart.js';
import { filters } from '../parts/form.js';
import { pagedTable } from '../parts/table.js';
import { badge, card, empty, noTraffic, page, row, soft } from '../parts/ui.js';

export function threadsPage({ admin, query }) {
  const user = query.get('user');
  return page('Threads', admin ? "Your team's conversations. You see their sizes, and the content of your own." : 'Your conversations.', [],
    card(null, admin && filters('threads', query, [['user', 'User', { placeholder: 'Everybody' }]]), pagedTable({
      label: 'Threads', get: (more) => api.get`threads`({ user, prompts: true, ...more }), field: 'threads',
      none: user ? empty(`${user} has no threads`) : noTraffic('No threads yet'),
      columns: [
        ['Thread', (t) => [link(['threads', t.id], t.prompt ? h('span.clamp', {}, t.prompt) : h('code', {}, shortID(t.id))), t.parent && badge('subagent')], 'wrap'],
        ['User', (t) => t.user],
        ['Model', (t) => soft(t.model)],
        ['Turns', (t) => t.turn_count, 'number'],
        ['Prompt', (t) => row(meter(t.estimate / t.original), `${compact(t.estimate)} of ${compact(t.original)}`)],
        ['Folding', (t) => (t.estimate < t.original ? badge(`${percent(1 - t.estimate / t.original)} smaller`, 'good') : badge('whole'))],
        ['Last active', (t) => when(t.updated_at), 'number'],
      ],
    })),
    card({ title: 'Shared with you' }, pagedTable({
      label: 'Shared with you', get: api.get`shared-threads`, field: 'threads', limit: 10, none: soft('Nothing yet. An owner shares a thread from its page.'),
      columns: [
        ['Thread', (t) => link(['threads', t.id], h('code', {}, shortID(t.id)), { shared: 'yes' })],
        ['Owner', (t) => t.user],
        ['Turns', (t) => t.turn_count, 'number'],
        ['Last active', (t) => when(t.updated_at), 'number'],
      ],
    })));
}
