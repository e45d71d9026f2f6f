import { createHash, createHmac } from 'node:crypto';

const sha256 = (data) => createHash('sha256').update(data).digest('hex');
const hmac = (key, data) => createHmac('sha256', key).update(data).digest();
const encode = (text) =>
  encodeURIComponent(text).replace(/[!'()*]/g, (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`);

/** Signature Version 4 of a request as it arrived, signed in its headers or its query. It shares no code with the product. */
export function signatureOf({ method, url, headers }, body, secret) {
  const [path, search] = url.split('?');
  const query = new URLSearchParams(search);
  const field = (name) => query.get(`X-Amz-${name}`) ?? new RegExp(`${name}=([^,]+)`).exec(headers.authorization)[1];
  const [, ...scope] = field('Credential').split('/');
  const names = field('SignedHeaders');
  const pairs = [...query].filter(([key]) => key !== 'X-Amz-Signature').map((pair) => pair.map(encode));
  const canonical = [
    method,
    path.split('/').map(encode).join('/'),
    pairs
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map((pair) => pair.join('='))
      .join('&'),
    names
      .split(';')
      .map((name) => `${name}:${headers[name]}\n`)
      .join(''),
    names,
    sha256(body),
  ].join('\n');
  const text = [
    'AWS4-HMAC-SHA256',
    query.get('X-Amz-Date') ?? headers['x-amz-date'],
    scope.join('/'),
    sha256(canonical),
  ].join('\n');
  return {
    expected: hmac(scope.reduce(hmac, `AWS4${secret}`), text).toString('hex'),
    given: field('Signature'),
    names: names.split(';'),
    scope,
  };
}
