/** Where the gateway is, without a final slash. */
export const gatewayURL = new URL('../../', import.meta.url).href.slice(0, -1);

/** Fetches a path of the gateway. A failure is an Error for people, with `status` and OAuth's `code`. */
export async function send(path, options) {
  let reply;
  try {
    reply = await fetch(`${gatewayURL}/${path}`, { cache: 'no-store', signal: AbortSignal.timeout(60_000), ...options });
  } catch {
    throw new Error('The gateway does not answer. Check that it runs and that you are online.');
  }
  if (reply.ok) return reply;
  const body = await reply.json().catch(() => ({}));
  const message = body.error?.message ?? body.error_description ?? `The gateway answered with status ${reply.status}.`;
  throw Object.assign(new Error(message), { status: reply.status, code: body.error });
}

/** Posts a form to an OAuth endpoint. */
export const oauth = (endpoint, fields) =>
  send(`oauth/${endpoint}`, { method: 'POST', body: new URLSearchParams({ client_id: 'pleat-console', ...fields }) });
