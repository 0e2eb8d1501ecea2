import { api } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { when } from '../lib/format.js';
import { ask, dangerButton } from '../parts/dialog.js';
import { field, secretField } from '../parts/form.js';
import { table } from '../parts/table.js';
import { badge, button, card, empty, page, region, row } from '../parts/ui.js';

export function keysPage() {
  const pool = region(async (reload) => {
    const { keys } = await api.get`keys`();
    if (!keys.length) return empty('The team has no key', 'Until you add one, only users with a key of their own get through.');
    return table('Team keys', [
      ['Label', (k) => k.label],
      ['Key', (k) => h('code', {}, `••••${k.last_four}`)],
      ['Set', (k) => when(k.set_at)],
      ['', (k) => dangerButton('Remove', `Remove ${k.label}?`, 'Requests move to the other keys, if there are any.', () => api.delete`keys/${k.id}`(), reload), 'number'],
    ], keys);
  });
  const add = () => ask({
    title: 'Add a team key', about: 'It is stored encrypted, and never shown again.', label: 'Add',
    fields: [secretField('api_key', 'Anthropic API key'), field('label', 'Label', { maxlength: 32, placeholder: 'Optional' })],
    submit: (values) => api.post`keys`(values), done: pool.reload,
  });
  return page('Team keys', 'The upstream keys for users who have none of their own.', button('Add key', add, { class: 'primary' }),
    card(null, pool),
    card({ title: 'Fallback', about: "Whether the team's keys serve a user whose own key is refused." }, region(async (reload) => {
      const { allowed } = await api.get`key-fallback`();
      return row(allowed ? badge('allowed', 'good') : badge('not allowed'),
        button(allowed ? 'Forbid' : 'Allow', () => api.put`key-fallback`({ allowed: !allowed }).then(reload)));
    })));
}
