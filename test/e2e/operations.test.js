import { cloud, on, unique, user } from '../support/documents.js';
import { gate } from '../support/front.js';
import { cloudPath, useHost } from '../support/host.js';
import { clusters } from '../support/kubectl.js';
import { eventually } from '../support/process.js';

const { a, b } = clusters;
const host = useHost(['a', 'b'], { fronted: true });

const stepOn = async (cluster, name) => (await cluster.get(`namespace ${name}`)).metadata.labels.step;
const history = async (name) =>
  (await host.json(`get operations ${name}`)).map(({ type, status }) => `${type} ${status}`);
const writing =
  (text) =>
  ({ writes, path }) =>
    writes && path.includes(text);

test('both machines, started by hand with the input of the contract, do what the API does', async () => {
  const name = unique();
  const input = { project: 'default', logicalCloud: name };
  await host.api('PUT', cloudPath(name), cloud(name, { ...on('a', 'b'), members: [user('u1')] }));
  const applied = await host.execute('apply', input, `by-hand-${name}`);
  expect([applied.status, JSON.parse(applied.output).phase]).toEqual(['SUCCEEDED', 'Ready']);
  expect(await b.can(`list pods -n ${name} --as u1`)).toBe(true);
  expect((await host.status(name)).operation.actor).toBe(`execution by-hand-${name}`);

  await host.api('PUT', cloudPath(name), cloud(name, on('a')));
  expect(await host.execute('apply', input)).toMatchObject({ status: 'FAILED', error: 'Degraded' });
  expect(await host.phases(name)).toEqual({ phase: 'Degraded', a: 'Ready', b: 'Unselected' });

  expect((await host.execute('terminate', input)).status).toBe('SUCCEEDED');
  expect([await a.get(`namespace ${name}`), await b.get(`namespace ${name}`)]).toEqual([undefined, undefined]);
  expect(await host.phases(name)).toEqual({ phase: 'Terminated' });
});

test.each([
  [{ logicalCloud: 'missing' }, 'there is no logical cloud missing'],
  [{ logicalClod: 'x' }, 'Did you mean "logicalCloud"?'],
  [{}, 'logicalCloud: is required'],
])('an execution with the input %j fails, and says why', async (input, cause) => {
  expect(await host.execute('apply', input)).toMatchObject({
    status: 'FAILED',
    error: 'Refusal',
    cause: expect.stringContaining(cause),
  });
});

test('an old execution that is replayed undoes nothing', async () => {
  const name = unique();
  await host.apply(cloud(name));
  await host.execute('terminate', { logicalCloud: name }, `old-${name}`);
  await host.apply(cloud(name));
  // A restart forgets the name, so that it can be started again as a redrive would.
  await host.stop();
  await host.start();
  expect((await host.execute('terminate', { logicalCloud: name }, `old-${name}`)).status).toBe('SUCCEEDED');
  expect(await host.phases(name)).toEqual({ phase: 'Ready', a: 'Ready' });
  expect((await a.get(`namespace ${name}`)).status.phase).toBe('Active');
});

test('of many applies at once, the newest wins', async () => {
  const name = unique();
  const steps = Array.from({ length: 8 }, (_, index) => index + 1);
  for (const step of steps)
    await host.api('PUT', cloudPath(name), cloud(name, { ...on('a', 'b'), labels: { step: `${step}` } }));
  const replies = await Promise.all(steps.map((revision) => host.api('POST', cloudPath(name, '/apply'), { revision })));
  expect(replies.map(({ status }) => status)).toEqual(steps.map(() => 202));
  await host.reaches(name, { phase: 'Ready', a: 'Ready', b: 'Ready' });
  const { revision } = await host.status(name);
  expect([await stepOn(a, name), await stepOn(b, name)]).toEqual([`${revision}`, `${revision}`]);
  expect((await history(name)).filter((line) => !/Succeeded|Superseded/.test(line))).toEqual([]);
});

test('a terminate during an apply waits for its worker, and leaves nothing', async () => {
  const name = unique();
  const held = gate(host.fronts.a, writing(`/namespaces/${name}?`));
  const applying = host.tryApply(cloud(name, { members: [{ name: 'alice', roles: ['edit'] }] }));
  await held.reached;
  await host.api('POST', cloudPath(name, '/terminate'));
  expect(await applying).toMatchObject({ code: 1, stderr: expect.stringContaining('overtaken by a newer terminate') });
  expect((await host.status(name)).phase).toBe('Terminating');
  held.release();
  await host.reaches(name, { phase: 'Terminated' });
  expect(await a.names(`namespaces,serviceaccounts -A -l logicloud/cloud=${name}`)).toEqual([]);
});

test('stop halts an apply, removed access still goes, and the sweep does not restart it', async () => {
  const name = unique();
  await host.apply(cloud(name, { labels: { step: 'one' }, members: [user('leaver')] }));
  expect((await host.attempt(`stop ${name}`)).stderr).toContain('has no running operation');

  const held = gate(host.fronts.a, ({ path }) => path.endsWith(`/namespaces/${name}`));
  const next = cloud(name, { labels: { step: 'two' }, members: [user('joiner')] });
  await host.apply(next, '--no-wait');
  await held.reached;
  const stopping = host.attempt(`stop ${name}`);
  await eventually(async () => expect((await host.status(name)).operation.type).toBe('stop'));
  // A worker learns of a newer request when it renews its lease.
  await new Promise((resolve) => setTimeout(resolve, 4000));
  held.release();
  expect((await stopping).code).toBe(0);

  expect((await host.must(`reconcile ${name}`)).stdout).toContain('left as it is until the next apply');
  expect(await host.phases(name)).toEqual({ phase: 'Degraded', a: 'Pending' });
  expect([
    await stepOn(a, name),
    await a.can(`list pods -n ${name} --as leaver`),
    await a.can(`list pods -n ${name} --as joiner`),
  ]).toEqual(['one', false, false]);
  expect(await history(name)).toEqual(['reconcile Succeeded', 'stop Succeeded', 'apply Stopped', 'apply Succeeded']);

  await host.apply(next);
  expect(await stepOn(a, name)).toBe('two');
});

test('an execution that is aborted is picked up at once, and its operation restarted', async () => {
  const name = unique();
  await host.apply(cloud(name));
  const { body } = await host.api('DELETE', cloudPath(name));
  await host.abort(host.executionArn('terminate', body.id));
  expect((await host.ended(host.executionArn('terminate', `${body.id}_1`))).status).toBe('SUCCEEDED');
  expect([(await host.api('GET', cloudPath(name))).status, await a.get(`namespace ${name}`)]).toEqual([404, undefined]);
});
