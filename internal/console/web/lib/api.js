import { queryString } from './dom.js';
import { send } from './http.js';
import { session } from './session.js';

async function call(method, path, body, renewed = false) {
  const { token } = session;
  try {
    const reply = await send(`admin/v1/${path}`, { method, headers: { Authorization: `Bearer ${token}` }, body: JSON.stringify(body) });
    if (reply.status === 204) return null;
    return await (reply.headers.get('Content-Type').includes('json') ? reply.json() : reply.blob());
  } catch (error) {
    if (error.status !== 401) throw error;
    if (!renewed && await session.renew(token)) return call(method, path, body, true);
    if (session.token) session.end(error.message);
    throw error;
  }
}

/** A template tag for a path, which escapes what is put into it. */
export const path = (texts, ...values) => String.raw(texts, ...values.map(encodeURIComponent));

/** Calls the admin API at a path. The input is the query of a GET, and otherwise the body. */
export const request = (method, to, input) => (method === 'GET' ? call(method, to + queryString(input)) : call(method, to, input));

const verb = (method) => (...template) => (input) => request(method, path(...template), input);

/** Shorthand for request, as in api.put`users/${name}/key`({ api_key }). */
export const api = { get: verb('GET'), post: verb('POST'), put: verb('PUT'), patch: verb('PATCH'), delete: verb('DELETE') };
