import { fill, h } from '../lib/dom.js';
import { oauth, send } from '../lib/http.js';
import { cleanToken, session } from '../lib/session.js';
import { field, form, secretField } from '../parts/form.js';
import { brand, button, card, notice, row } from '../parts/ui.js';

async function useToken({ token: pasted }) {
  const token = cleanToken(pasted);
  if (token.startsWith('sk-')) throw new Error('That is an API key. The console needs a token of this gateway.');
  await send('admin/v1/me', { headers: { Authorization: `Bearer ${token}` } });
  session.start(token);
}

/** Polls as RFC 8628 says, for as long as `shown` is on the page. */
async function awaitApproval(device, shown) {
  let { interval } = device;
  const deadline = Date.now() + device.expires_in * 1000;
  while (Date.now() < deadline) {
    await new Promise((resolve) => { setTimeout(resolve, interval * 1000); });
    if (!shown.isConnected) return;
    try {
      const reply = await (await oauth('token', { grant_type: 'urn:ietf:params:oauth:grant-type:device_code', device_code: device.device_code })).json();
      session.start(reply.access_token, reply);
      return;
    } catch (error) {
      if (error.code === 'slow_down') interval += 5;
      else if (error.status === 400 && error.code !== 'authorization_pending') throw error;
    }
  }
  throw new Error('The code has expired. Start again.');
}

function singleSignOn() {
  const place = h('div.stack', { 'aria-live': 'polite' });
  const tenant = field('tenant', 'Tenant');
  const start = form([tenant], 'Continue with single sign-on', async (values) => {
    const reply = await oauth('device', values).catch((error) => {
      // The tenant is asked for only where several have an issuer.
      if (error.code === 'invalid_request') tenant.parentNode.hidden = false;
      throw error;
    });
    const device = await reply.json();
    const approve = h('a.button.primary', { href: device.verification_uri_complete, target: '_blank', rel: 'noopener' }, 'Open the approval page');
    const shown = h('div.stack', {},
      notice('accent', 'Approve the code ', h('strong', { id: 'code' }, device.user_code), ' in a new tab. This page then continues by itself.'),
      row(approve, button('Cancel', () => fill(place, start))));
    fill(place, shown);
    approve.focus();
    awaitApproval(device, shown).catch((error) => fill(place, notice('bad', error.message), start));
  });
  tenant.parentNode.hidden = true;
  start.querySelector('button').classList.remove('primary');
  return fill(place, start);
}

export function signInPage() {
  return h('main.door', {}, brand(), card(null,
    h('h1', { tabindex: -1 }, 'Sign in'),
    session.endedBecause && notice('warn', `You were signed out: ${session.endedBecause}`),
    form([secretField('token', 'Token', { help: "Run “gateway token” for yours. The first admin's is in admin.token, in the data folder." })], 'Sign in', useToken),
    singleSignOn()));
}
