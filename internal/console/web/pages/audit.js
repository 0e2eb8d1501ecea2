import { api } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { filters } from '../parts/form.js';
import { pagedTable } from '../parts/table.js';
import { card, empty, page, soft } from '../parts/ui.js';

const fields = [
  ['actor', 'Made by'], ['user', 'Concerning'], ['operation', 'Operation', { placeholder: 'createToken' }],
  ['since', 'Since', { type: 'date' }], ['until', 'Before', { type: 'date' }],
];

const details = (entry) => Object.entries(entry.details).map(([name, value]) => `${name}: ${JSON.stringify(value)}`).join(', ');

export function auditPage({ admin, query }) {
  const filter = Object.fromEntries(fields.map(([name]) => [name, query.get(name)]));
  return page('Audit log', admin ? 'Every change, newest first.' : 'Changes that you made or that concern you, newest first.', [],
    card(null, filters('audit', query, fields), pagedTable({
      label: 'Audit log', get: (more) => api.get`audit`({ ...filter, ...more }), field: 'entries',
      none: empty('No changes', query.size ? 'Nothing matches these filters.' : 'Changes to users, tokens, keys and settings appear here.'),
      columns: [
        ['When', (e) => h('time', { datetime: e.at }, new Date(e.at).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' }))],
        ['Made by', (e) => e.actor || soft('the gateway')],
        ['Operation', (e) => h('code', {}, e.operation)],
        ['Concerning', (e) => e.user],
        ['Target and details', (e) => [h('div', {}, e.target.replace('/admin/v1/', '')), soft(details(e))], 'wrap'],
      ],
    })));
}
