// One user: an admin's view of anybody, and everybody's own account.
import { api, path } from '../lib/api.js';
import { address, h, link } from '../lib/dom.js';
import { ask, dangerButton } from '../parts/dialog.js';
import { secretField } from '../parts/form.js';
import { limitsCard } from '../parts/limits.js';
import { settingsForm } from '../parts/settings.js';
import { signInsCard, tokensCard } from '../parts/tokens.js';
import { button, card, notice, page, region, row } from '../parts/ui.js';
import { userBadges } from './users.js';

const keyStates = {
  own: ['good', "Requests go under this user's own key."],
  team: ['accent', "Requests go under the team's keys."],
  none: ['warn', 'There is no key, so requests are refused.'],
};

function keyCard({ name, key }, reload) {
  const set = () => ask({
    title: `Set the key of ${name}`, about: 'It is stored encrypted, and never shown again.', label: 'Save key',
    fields: [secretField('api_key', 'Anthropic API key')], submit: (values) => api.put`users/${name}/key`(values), done: reload,
  });
  return card({ title: 'Upstream key' }, notice(...keyStates[key]), row(
    button(key === 'own' ? 'Replace key' : 'Set own key', set),
    key === 'own' && dangerButton('Remove key', 'Remove this key?', "Requests then go under the team's keys.", () => api.delete`users/${name}/key`(), reload)));
}

function manage({ name, role, disabled }, reload) {
  const change = (label, about, body) =>
    button(label, () => ask({ title: `${label}: ${name}`, about, label, submit: () => api.patch`users/${name}`(body), done: reload }));
  return row(
    role === 'admin'
      ? change('Make member', 'They then reach only what is their own.', { role: 'member' })
      : change('Make admin', 'They can then manage users, keys, limits and settings.', { role: 'admin' }),
    change(disabled ? 'Enable' : 'Disable', "A disabled user's tokens are refused.", { disabled: !disabled }),
    dangerButton('Delete', `Delete ${name}?`, 'Their tokens, key and threads go too. Usage and audit rows stay.',
      () => api.delete`users/${name}`(), () => { location.hash = address(['users']); }));
}

export function userPage({ me, admin, id }) {
  const links = [link(['threads'], 'Threads', { user: id }), ' · ', link(['overview'], 'Usage', { user: id }), ' · ', link(['audit'], 'Audit log', { user: id })];
  return page(id, links, [], region(async (reload) => {
    const user = await api.get`users/${id}`();
    return [
      h('div.head', {}, userBadges(user), admin && manage(user, reload)),
      tokensCard(user.name, me),
      h('div.pair', {}, keyCard(user, reload), limitsCard('Limits', '', path`users/${id}/limits`, admin)),
      signInsCard(user.name),
      admin && card(null, h('details', {}, h('summary', {}, `Folding settings of ${user.name}`), settingsForm(path`users/${id}/settings`))),
    ];
  }));
}
