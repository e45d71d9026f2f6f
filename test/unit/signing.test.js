import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { CLI, folderWith, run } from '../support/process.js';
import { signatureOf } from '../support/signature.js';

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
      `/eu-west-1/execute-api/aws4_request, .*Signature=${signatureOf(request, body, process.env.AWS_SECRET_ACCESS_KEY).expected}$`,
    ),
  );
});
