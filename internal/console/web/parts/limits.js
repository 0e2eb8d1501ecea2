// Showing and editing one set of limits.
import { request } from '../lib/api.js';
import { count, dollars, when } from '../lib/format.js';
import { h } from '../lib/dom.js';
import { meter } from './chart.js';
import { ask } from './dialog.js';
import { field, numberField } from './form.js';
import { table } from './table.js';
import { badge, button, card, notice, region, row, soft, toast } from './ui.js';

const tones = { ok: 'good', warning: 'warn', reached: 'bad' };

/** Each is [name, label, format, step]. */
export const kinds = [
  ['daily_dollars', 'Dollars a day', dollars, 'any'],
  ['monthly_dollars', 'Dollars a month', dollars, 'any'],
  ['requests_per_minute', 'Requests a minute', count, 1],
];

export const stateBadge = ({ state }) => badge(state, tones[state]);

const useOf = (limits, name) => limits.use.find((use) => use.limit === name);

/** One limit, with how much of it is used. */
export function gauge(limits, [name, , format]) {
  const use = useOf(limits, name);
  if (use) return row(meter(use.used / use.cap, tones[use.state]), `${format(use.used)} of ${format(use.cap)}`);
  return name in limits ? format(limits[name]) : soft('No limit');
}

export const models = (limits) => limits.models?.join(', ') || soft('All');

/** Opens the editor of the limits at a path of the API. */
export function editLimits(title, path, limits, reload) {
  ask({
    title, about: 'Leave a field empty for no limit. Days and months are in UTC.', label: 'Save limits',
    fields: [
      ...kinds.map(([name, label, , step]) => numberField(name, label, { value: limits[name], step })),
      field('models', 'Models', { value: limits.models?.join(', '), help: 'Separate them with commas. A final * covers all that start so.' }),
    ],
    submit(_, changed) {
      if ('models' in changed) changed.models = changed.models ? changed.models.split(/[\s,]+/).filter(Boolean) : null;
      return request('PUT', path, changed);
    },
    done: () => reload().then(() => toast('Limits saved.')),
  });
}

export function limitsCard(title, about, path, editable) {
  return region(async (reload) => {
    const limits = await request('GET', path);
    const resets = ([name]) => useOf(limits, name) && h('span.soft', {}, 'resets ', when(useOf(limits, name).resets_at));
    return card({ title, about, actions: editable && button('Edit', () => editLimits(title, path, limits, reload), { 'aria-label': `Edit: ${title}` }) },
      limits.tenant_state === 'reached' && notice('bad', 'The team as a whole has reached a limit.'),
      table(title, [['Limit', (r) => r[0]], ['In force', (r) => r[1], 'wrap']],
        [...kinds.map((kind) => [kind[1], [gauge(limits, kind), resets(kind)]]), ['Models', models(limits)]]));
  });
}
