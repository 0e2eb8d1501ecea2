import { api, path } from '../lib/api.js';
import { h, link } from '../lib/dom.js';
import { editLimits, gauge, kinds, limitsCard, models, stateBadge } from '../parts/limits.js';
import { pagedTable } from '../parts/table.js';
import { button, card, empty, page } from '../parts/ui.js';

export function limitsPage({ me, admin }) {
  const about = 'Caps on spend, request rate and models.';
  if (!admin) return page('Limits', about, [], limitsCard('Your limits', 'An admin sets these.', path`users/${me.name}/limits`, false));
  const users = pagedTable({
    label: 'Users with limits', get: api.get`limits/users`, field: 'limits',
    none: empty('No user has limits', "Set them on the user's page.", link(['users'], 'Go to users')),
    columns: [
      ['User', (l) => link(['users', l.user], l.user)],
      ['State', stateBadge],
      ...kinds.map((kind) => [kind[1], (l) => gauge(l, kind)]),
      ['Models', models],
      ['', (l) => button('Edit', () => editLimits(`Limits of ${l.user}`, path`users/${l.user}/limits`, l, users.reload)), 'number'],
    ],
  });
  return page('Limits', about, [],
    h('div.pair', {},
      limitsCard('The whole team', 'All users together.', 'limits', true),
      limitsCard('New users', 'What each starts with.', 'limits/default', true)),
    card({ title: 'Users with limits' }, users));
}
