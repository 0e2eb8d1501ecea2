// The frame and the router. Addresses are fragments, such as #/threads/ID?user=NAME.
import { api } from './lib/api.js';
import { h, link, svg } from './lib/dom.js';
import { session } from './lib/session.js';
import { applyTheme, themeButton } from './lib/theme.js';
import { auditPage } from './pages/audit.js';
import { keysPage } from './pages/keys.js';
import { limitsPage } from './pages/limits.js';
import { overviewPage } from './pages/overview.js';
import { settingsPage } from './pages/settings.js';
import { signInPage } from './pages/signin.js';
import { threadPage } from './pages/thread.js';
import { threadsPage } from './pages/threads.js';
import { userPage } from './pages/user.js';
import { usersPage } from './pages/users.js';
import { brand, button, card, empty, failure, page } from './parts/ui.js';

// A page is a function of {me, admin, id, query}. `one` is the page for an address with an id.
const routes = [
  { name: 'overview', title: 'Overview', page: overviewPage, icon: 'M5 20v-8M12 20V4M19 20V9' },
  { name: 'threads', title: 'Threads', page: threadsPage, one: threadPage, icon: 'M4 5h16v11H10l-4 4v-4H4z' },
  { name: 'users', title: 'Users', page: usersPage, one: userPage, admin: true, icon: 'M6 8a3 3 0 106 0 3 3 0 10-6 0M3 20a6 6 0 0112 0M16 5a3 3 0 010 6M21 20a6 6 0 00-3-5' },
  { name: 'keys', title: 'Team keys', page: keysPage, admin: true, icon: 'M4 16a4 4 0 108 0 4 4 0 10-8 0M11 13l9-9M16 8l3 3' },
  { name: 'limits', title: 'Limits', page: limitsPage, icon: 'M4 19a9.5 9.5 0 1116 0M12 14l4-5' },
  { name: 'settings', title: 'Settings', page: settingsPage, icon: 'M4 7h16M4 17h16M9 4v6M15 14v6' },
  { name: 'audit', title: 'Audit log', page: auditPage, icon: 'M6 3h12v18H6zM10 8h4M10 12h4M10 16h2' },
  { name: 'account', title: 'Account', page: (visit) => userPage({ ...visit, id: visit.me.name }), icon: 'M8 8a4 4 0 108 0 4 4 0 10-8 0M5 21a7 6 0 0114 0' },
];

function content(route, visit) {
  const refusal = (title, text) => page(title, '', [], card(null, empty(text, '', link(['overview'], 'Go to the overview'))));
  if (!route) return refusal('No such page', 'The console has nothing at this address.');
  if (route.admin && !visit.admin) return refusal('For admins only', 'Your own tokens and key are under Account.');
  return (visit.id && route.one ? route.one : route.page)(visit);
}

function frame(me) {
  const [, path, search] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/);
  const [name, id] = path.split('/').map((part) => new URLSearchParams(`p=${part}`).get('p'));
  const route = routes.find((r) => r.name === (name || 'overview'));
  const admin = me.role === 'admin';
  const main = h('main', { tabindex: -1 }, content(route, { me, admin, id, query: new URLSearchParams(search) }));
  const skip = (event) => { event.preventDefault(); main.focus(); };
  return h('div.frame', {},
    h('a.skip', { href: '#', onclick: skip }, 'Skip to content'),
    h('header.rail', {}, brand(),
      h('nav', { 'aria-label': 'Pages' }, routes.filter((r) => admin || !r.admin).map((r) =>
        h('a', { href: `#/${r.name}`, 'aria-current': r === route && 'page' },
          svg('svg.icon', { viewBox: '0 0 24 24', 'aria-hidden': 'true' }, svg('path', { d: r.icon })), r.title))),
      h('div.who', {},
        h('div', {}, h('p', {}, h('strong', {}, me.name)), h('p.soft', {}, `${admin ? 'Admin' : 'Member'} of ${me.tenant}`)),
        h('div.row', {}, themeButton(), button('Sign out', session.signOut)))),
    main);
}

let latest = 0;

async function render(event) {
  session.takeFromAddress();
  const mine = ++latest;
  let view;
  try {
    // Asked at each step, so that a change of role shows at once.
    view = session.token ? frame(await api.get`me`()) : signInPage();
  } catch (error) {
    view = h('main.door', {}, brand(), card(null, h('h1', { tabindex: -1 }, 'Cannot load'), failure(error, render), button('Sign out', session.signOut)));
  }
  if (mine !== latest) return;
  for (const open of document.querySelectorAll('dialog')) open.close();
  document.getElementById('app').replaceChildren(view);
  const heading = view.querySelector('h1');
  document.title = `${heading.textContent} · Pleat`;
  if (event) {
    scrollTo(0, 0);
    heading.focus({ preventScroll: true });
  }
}

applyTheme();
addEventListener('hashchange', render);
addEventListener('session', render);
render();
