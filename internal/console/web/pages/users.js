import { api } from '../lib/api.js';
import { address, link } from '../lib/dom.js';
import { when } from '../lib/format.js';
import { gatewayURL } from '../lib/http.js';
import { ask, dangerButton, showSecret } from '../parts/dialog.js';
import { field } from '../parts/form.js';
import { pagedTable } from '../parts/table.js';
import { badge, button, card, page, row, soft } from '../parts/ui.js';

const keys = { own: 'Their own', team: "The team's" };
const nameField = () => field('name', 'Name', { required: true, maxlength: 128, help: 'Letters, digits and . _ - + @' });
const roleField = () => field('role', 'Role', { options: [['member', 'Member'], ['admin', 'Admin']] });

export const userBadges = (user) => row(badge(user.role, user.role === 'admin' ? 'accent' : 'quiet'), user.operator && badge('operator', 'accent'),
  user.kind === 'service' && badge('service'), user.sso && badge('single sign-on'), user.disabled && badge('disabled', 'bad'));

export function usersPage() {
  const users = pagedTable({
    label: 'Users', get: api.get`users`, field: 'users',
    columns: [
      ['Name', (u) => link(['users', u.name], u.name)],
      ['Role', userBadges],
      ['Upstream key', (u) => keys[u.key] ?? badge('none', 'warn')],
      ['Added', (u) => when(u.created_at), 'number'],
    ],
  });
  const invites = pagedTable({
    label: 'Invites', get: api.get`invites`, field: 'invites', limit: 10, none: soft('None yet.'),
    columns: [
      ['For', (i) => i.user],
      ['From', (i) => i.created_by],
      ['Expires', (i) => when(i.expires_at)],
      ['', (i) => (i.used_at ? badge('used', 'good') : dangerButton('Withdraw', `Withdraw the invite for ${i.user}?`, 'Its code stops working.',
        () => api.delete`invites/${i.id}`(), () => invites.reload())), 'number'],
    ],
  });
  const add = () => ask({
    title: 'Add a user', label: 'Add', submit: (values) => api.post`users`(values),
    fields: [nameField(), roleField(), field('kind', 'Kind', { options: [['person', 'Person'], ['service', 'Service account']] })],
    done: ({ name }) => { location.hash = address(['users', name]); },
  });
  const invite = () => ask({
    title: 'Invite a teammate', about: 'They are added as a member if they are new.', label: 'Create invite', fields: [nameField()],
    submit: (values) => api.post`invites`(values),
    async done(made) {
      await Promise.all([users.reload(), invites.reload()]);
      showSecret(`Invite for ${made.user}`, 'Send them this command.', `gateway connect ${gatewayURL} --invite ${made.invite}`);
    },
  });
  return page('Users', 'Open a user for their tokens, key and limits.', [button('Invite', invite), button('Add user', add, { class: 'primary' })],
    card(null, users), card({ title: 'Invites', about: 'An invite connects a teammate once, with no token to pass around.' }, invites));
}
