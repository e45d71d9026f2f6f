import { createHash, createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { CLI, folderWith, run } from '../support/process.js';

const sha256 = (data) => createHash('sha256').update(data).digest('hex');
const hmac = (key, data) => createHmac('sha256', key).update(data).digest();

/** Signature Version 4, computed from the request as it arrived. */
function signatureOf({ method, url, headers }, body, secret) {
  const [, scope, names] = /Credential=[^/]+\/([^,]+), SignedHeaders=([^,]+)/.exec(headers.authorization);
  const [path, query = ''] = url.split('?');
  const headerLines = names
    .split(';')
    .map((name) => `${name}:${headers[name]}\n`)
    .join('');
  const canonical = [method, path, query.split('&').sort().join('&'), headerLines, names, sha256(body)].join('\n');
  const key = scope.split('/').reduce(hmac, `AWS4${secret}`);
  return hmac(key, ['AWS4-HMAC-SHA256', headers['x-amz-date'], scope, sha256(canonical)].join('\n')).toString('hex');
}

test('with no token and a stage in the URL, requests are signed for API Gateway', async () => {
  const seen = [];
  const server = createServer(async (request, response) => {
    seen.push({ request, body: await buffer(request) });
    response.writeHead(403).end('{"Message":"User is not authorized"}');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const env = {
    LOGICLOUD_URL: `http://127.0.0.1:${server.address().port}/prod/`,
    LOGICLOUD_TOKEN: undefined,
    XDG_CONFIG_HOME: folderWith(),
    AWS_REGION: 'eu-west-1',
  };
  const input = 'apiVersion: logicloud/v1\nkind: LogicalCloud\nmetadata: {name: c}\nspec: {clusters: {selector: a}}';
  const { code, stderr } = await run(process.execPath, [CLI, 'plan', '--reclaim', '-f', '-'], { env, input });
  server.close();

  expect([code, stderr]).toEqual([1, expect.stringContaining('answered 403: User is not authorized')]);
  const [{ request, body }] = seen;
  expect(request.url).toBe('/prod/v1/projects/default/logical-clouds/c/plan?live=true&reclaim=true');
  expect(request.headers.authorization).toMatch(
    new RegExp(
      `/eu-west-1/execute-api/aws4_request, .*Signature=${signatureOf(request, body, process.env.AWS_SECRET_ACCESS_KEY)}$`,
    ),
  );
});
