import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { ClassicLevel } from 'classic-level';
import { cloud, configMap, secret, unique } from '../support/documents.js';
import { faults } from '../support/front.js';
import { cloudPath, useHost } from '../support/host.js';
import { clusters } from '../support/kubectl.js';

const { a } = clusters;
const host = useHost(['a'], { fronted: true });

const valuesOf = async (name) =>
  Object.fromEntries(
    Object.entries((await a.get(`-n ${name} secret s`)).data).map(([key, value]) => [key, atob(value)]),
  );

test('a masked Secret value keeps the stored one, and cannot be moved to where it would show', async () => {
  const name = unique();
  await host.apply(cloud(name, { manifests: [secret('s', { kept: 'first', changed: 'first' })] }));
  const { stdout } = await host.must(`get clouds ${name} -o yaml`);
  await host.must('apply -f -', { input: stdout.replace("changed: '********'", 'changed: second') });
  expect(await valuesOf(name)).toEqual({ kept: 'first', changed: 'second' });

  expect((await host.tryApply(cloud(name, { manifests: [secret('other', { kept: '********' })] }))).stderr).toContain(
    'is masked, and no value is stored for it',
  );
  await host.apply(cloud(name, { manifests: [configMap('s', { kept: '********' })] }));
  expect((await a.get(`-n ${name} configmap s`)).data).toEqual({ kept: '********' });
});

test('credentials and Secret values appear in no reply, diff, error, event, log, execution or stored byte', async () => {
  const name = unique();
  const [value, newer, byHand, manifestText] = [
    unique('secret-value'),
    unique('secret-newer'),
    unique('secret-by-hand'),
    unique('manifest-text'),
  ];
  const members = [{ name: 'alice', roles: ['edit'] }];
  const version = (password, more = {}) =>
    cloud(name, { members, manifests: [{ ...secret('s', { password }), ...more }, configMap('c', { manifestText })] });
  const said = [];
  const record = async (running) => {
    const result = await running;
    said.push(result.output ?? JSON.stringify(result));
    return result;
  };

  await record(host.plan(version(value)));
  await record(host.apply(version(value)));
  expect((await record(host.plan(version(newer)))).stdout).toContain('~ data.password: "********" → "********"');
  await record(host.plan(version(newer), '-o', 'json'));
  await a.must(
    'apply -f -',
    JSON.stringify({ ...secret('s', { password: byHand }), metadata: { name: 's', namespace: name } }),
  );
  await record(host.plan(version(value)));
  expect((await record(host.attempt(`reconcile ${name}`))).stdout).toContain('data.password');
  expect(await valuesOf(name)).toEqual({ password: value });

  expect((await record(host.tryApply(version(value, { type: 'kubernetes.io/tls' })))).code).toBe(1);
  host.fronts.a.fault = (request, response) =>
    request.path.includes('/secrets/') &&
    request.method === 'PATCH' &&
    faults.status(400, `webhook saw ${request.body}`)(request, response);
  expect((await record(host.tryApply(version(newer)))).stderr).toContain('Its reason is withheld');
  host.fronts.a.reset();
  await record(host.attempt('apply -f -', { input: `${JSON.stringify(version(value)).slice(0, -1)}, "spec": 1}` }));
  await record(host.attempt('apply -f -', { input: JSON.stringify(version(value, { data: { raw: `${value}!` } })) }));
  await record(host.execute('apply', { logicalCloud: name }));

  const issued = (await host.must(`token ${name} --member alice`)).stdout.trim();
  await record(host.attempt(`kubeconfig ${name} --member alice`));
  for (const what of ['get clusters', 'get clouds', `get clouds ${name}`, 'get operations', `status ${name}`])
    await record(host.attempt(`${what} -o json`));
  await record(host.api('GET', cloudPath(name, '/revisions')));
  await record(host.api('PUT', cloudPath(name), version(value)));

  await host.stop();
  const table = new ClassicLevel(join(host.folder, 'table'));
  const inflated = (row) => JSON.parse(row).data?.B && gunzipSync(Buffer.from(JSON.parse(row).data.B, 'base64'));
  const stored = (await table.values().all()).flatMap((row) => [row, inflated(row)]).join('\n');
  await table.close();
  const files = readdirSync(host.folder, { withFileTypes: true }).filter((entry) => entry.isFile());
  const atRest = [stored, ...files.map((entry) => readFileSync(join(host.folder, entry.name), 'utf8'))].join('\n');
  await host.start();

  expect(atRest).toContain(name);
  expect(atRest).toContain('Drift Repaired');
  const shown = said.join('\n');
  const forms = (text) => [text, btoa(text).replace(/.=+$/, '')];
  for (const marker of [value, newer, byHand, host.fronts.a.token, host.token, issued].flatMap(forms)) {
    expect(shown).not.toContain(marker);
    expect(atRest).not.toContain(marker);
  }
  expect(atRest).not.toContain(manifestText);
});
