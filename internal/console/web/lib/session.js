import { oauth } from './http.js';

// The refresh token stays in memory. A duplicated tab copies sessionStorage, and a refresh token
// that two tabs use ends the sign-in.
let refreshToken = '';
let renewal = null;

function store(token, reply) {
  sessionStorage.setItem('pleat.token', token);
  sessionStorage.setItem('pleat.signed-in', reply ? 'yes' : '');
  refreshToken = reply?.refresh_token ?? '';
}

/** Returns a token as people paste it, without spaces, line breaks, quotes or the word Bearer. */
export const cleanToken = (text) => text.trim().replace(/^bearer\s+/i, '').replace(/[^\w.-]/g, '');

/** Who is signed in, for this tab. The window gets a `session` event when that changes. */
export const session = {
  /** Why the last session ended, unless the user ended it. */
  endedBecause: '',

  get token() {
    return sessionStorage.getItem('pleat.token');
  },

  /** Takes the token of /console#token=JWT, and removes it from the address and the tab's history. */
  takeFromAddress() {
    const token = new URLSearchParams(location.hash.slice(1)).get('token');
    if (token === null) return;
    history.replaceState(null, '', location.pathname);
    store(cleanToken(token));
  },

  /** Starts with a token, and with the OAuth reply that it came in, if any. */
  start(token, reply) {
    store(token, reply);
    session.endedBecause = '';
    dispatchEvent(new Event('session'));
  },

  end(reason) {
    store('');
    session.endedBecause = reason;
    dispatchEvent(new Event('session'));
  },

  /** Ends a sign-in at the gateway too. A pasted token may be in use elsewhere, so it is only forgotten. */
  async signOut() {
    const token = sessionStorage.getItem('pleat.signed-in') && (refreshToken || session.token);
    session.end('');
    if (token) await oauth('revoke', { token });
  },

  /** Reports whether there is a token to try in place of a refused one. Callers share one renewal. */
  async renew(refused) {
    if (session.token !== refused) return Boolean(session.token);
    if (!refreshToken) return false;
    renewal ??= oauth('token', { grant_type: 'refresh_token', refresh_token: refreshToken })
      .then((reply) => reply.json())
      .then((reply) => {
        if (session.token === refused) store(reply.access_token, reply);
        return Boolean(session.token);
      }, (error) => {
        if (error.code !== 'invalid_grant') throw error;
        return false;
      })
      .finally(() => { renewal = null; });
    return renewal;
  },
};
