// A user's tokens and sign-ins.
import { api } from '../lib/api.js';
import { when } from '../lib/format.js';
import { ask, dangerButton, showSecret } from './dialog.js';
import { field, numberField } from './form.js';
import { pagedTable } from './table.js';
import { badge, button, card, empty, row, soft } from './ui.js';

const past = (time) => new Date(time) < Date.now();

function state(token) {
  if (token.revoked_at) return badge('revoked');
  if (past(token.expires_at)) return badge('expired');
  return token.warning ? badge('expires soon', 'warn') : badge('active', 'good');
}

export function tokensCard(name, me) {
  const list = pagedTable({
    label: 'Tokens', get: api.get`users/${name}/tokens`, field: 'tokens', limit: 20,
    none: empty('No tokens', 'A client sends a token in place of an API key.'),
    columns: [
      ['Label', (t) => [t.label || soft('No label'), ' ', t.id === me.token_id && badge('this session', 'accent')], 'wrap'],
      ['State', state],
      ['Minted by', (t) => t.created_by || soft('the gateway')],
      ['Minted', (t) => when(t.created_at)],
      ['Expires', (t) => when(t.expires_at)],
      ['', (t) => !t.revoked_at && !past(t.expires_at) && dangerButton('Revoke', 'Revoke this token?',
        t.id === me.token_id ? 'You are using it, so this signs you out.' : 'It stops working, as do the tokens that were minted with it.',
        () => api.delete`tokens/${t.id}`(), () => list.reload()), 'number'],
    ],
  });
  const mint = () => ask({
    title: `Mint a token for ${name}`, about: name !== me.name && 'They will see in their audit log that you did.', label: 'Mint',
    fields: [
      field('label', 'Label', { maxlength: 128, placeholder: 'What it is for' }),
      numberField('days', 'Lifetime in days', { min: 1, max: 365, help: 'By default 90, and 365 for a service account.' }),
    ],
    submit: ({ label, days }) => api.post`users/${name}/tokens`({ label, expires_in: days ? days * 86400 : undefined }),
    done: ({ token }) => list.reload().then(() => showSecret('New token', 'Copy it to a safe place.', token)),
  });
  return card({ title: 'Tokens', actions: button('Mint token', mint, { class: 'primary' }) }, list);
}

export function signInsCard(user) {
  const list = pagedTable({
    label: 'Sign-ins', get: (query) => api.get`sign-ins`({ user, ...query }), field: 'sign_ins', limit: 20,
    none: soft('None. A sign-in comes from an invite or from single sign-on.'),
    columns: [
      ['Client', (s) => row(s.client, badge(s.method))],
      ['Started', (s) => when(s.created_at)],
      ['Renewed', (s) => when(s.renewed_at)],
      ['Ends', (s) => (s.ended_at ? soft(`Ended: ${s.end_reason}`) : when(s.expires_at)), 'wrap'],
      ['', (s) => !s.ended_at && dangerButton('End', 'End this sign-in?', 'Its tokens stop working.',
        () => api.delete`sign-ins/${s.id}`(), () => list.reload()), 'number'],
    ],
  });
  return card({ title: 'Sign-ins' }, list);
}
