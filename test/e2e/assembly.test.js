import { readFileSync } from 'node:fs';
import { DescribeExecutionCommand, GetExecutionHistoryCommand, StartExecutionCommand } from '@aws-sdk/client-sfn';
import { cloud, on, secret, unique } from '../support/documents.js';
import { cloudPath } from '../support/host.js';
import { clusters, kubectlWith } from '../support/kubectl.js';
import { deployToMoto } from '../support/moto.js';
import { eventually, fileWith } from '../support/process.js';
import { stack } from '../support/template.js';

// The second opinion on the local host: the same job on other engines.

const { a, b } = clusters;
let aws;

beforeAll(async () => {
  aws = await deployToMoto();
});
afterAll(() => aws?.stop());

function ended(executionArn) {
  return eventually(async () => {
    const execution = await aws.sfn.send(new DescribeExecutionCommand({ executionArn }));
    expect(execution.status).not.toBe('RUNNING');
    return execution;
  });
}

const executionOf = (machine, { id }) => `${aws.machines[machine].replace(':stateMachine:', ':execution:')}:${id}`;
const byHand = async (machine, input) =>
  ended(
    (
      await aws.sfn.send(
        new StartExecutionCommand({
          stateMachineArn: aws.machines[machine],
          name: unique('by-hand'),
          input: JSON.stringify(input),
        }),
      )
    ).executionArn,
  );

test("the assembly's bundles run the main job on Node 24, against moto and real control planes", async () => {
  expect(new Set(aws.versions.map((version) => version.split('.')[0]))).toEqual(new Set(['v24']));
  for (const name of ['a', 'b']) {
    const document = {
      apiVersion: 'logicloud/v1',
      kind: 'Cluster',
      metadata: { name },
      spec: { kubeconfig: { inline: readFileSync(clusters[name].kubeconfig, 'utf8') } },
    };
    expect((await aws.api('PUT', `/v1/clusters/${name}`, document)).status).toBe(201);
  }
  const [name, password] = [unique(), unique('password')];
  const spec = {
    ...on('a', 'b'),
    members: [{ name: 'alice', roles: ['edit'] }],
    quota: { configmaps: 0 },
    manifests: [secret('s', { password })],
  };
  await aws.api('PUT', cloudPath(name), cloud(name, spec));
  const { body: applying } = await aws.api('POST', cloudPath(name, '/apply'));
  expect((await ended(executionOf('apply', applying))).status).toBe('SUCCEEDED');
  expect((await aws.api('GET', cloudPath(name, '/status'))).body).toMatchObject({
    phase: 'Ready',
    operation: { actor: expect.stringContaining('assumed-role/admin') },
  });

  const alice = kubectlWith(
    fileWith((await aws.api('POST', cloudPath(name, '/members/alice/kubeconfig'))).body.kubeconfig),
    '--context',
    'b',
  );
  expect(await alice.names('secrets')).toEqual(['s']);
  expect((await alice.attempt('create configmap c')).stderr).toContain('exceeded quota');
  expect((await alice.attempt('get secrets -n kube-system')).stderr).toContain('Forbidden');

  await a.must(`delete -n ${name} quota logicloud`);
  expect((await byHand('reconcile', {})).status).toBe('SUCCEEDED');
  expect(await a.names(`-n ${name} quota`)).toEqual(['logicloud']);
  expect(await byHand('apply', { logicalCloud: 'missing' })).toMatchObject({ status: 'FAILED', error: 'Refusal' });

  const { body: deleting } = await aws.api('DELETE', cloudPath(name));
  expect((await ended(executionOf('terminate', deleting))).status).toBe('SUCCEEDED');
  expect([
    await a.get(`namespace ${name}`),
    await b.get(`namespace ${name}`),
    (await aws.api('GET', cloudPath(name))).status,
  ]).toEqual([undefined, undefined, 404]);

  const history = JSON.stringify(
    (await aws.sfn.send(new GetExecutionHistoryCommand({ executionArn: executionOf('apply', applying) }))).events,
  );
  expect([history.includes(name), history.includes(password), history.includes(btoa(password))]).toEqual([
    true,
    false,
    false,
  ]);
  const logged = aws.logged();
  expect(
    logged
      .filter(({ operation, cluster }) => operation === applying.id && cluster)
      .map(({ cluster }) => cluster)
      .sort(),
  ).toEqual(['a', 'b']);

  // Every alarm on a metric of Logicloud's own watches one that the sweep really publishes.
  const published = logged.find(({ _aws }) => _aws);
  const [{ Namespace, Dimensions, Metrics }] = published._aws.CloudWatchMetrics;
  const alarms = stack.all('CloudWatch::Alarm').filter((alarm) => alarm.Namespace === Namespace);
  expect(alarms).toHaveLength(3);
  for (const alarm of alarms) {
    expect(Metrics.map(({ Name }) => Name)).toContain(alarm.MetricName);
    expect(Dimensions).toEqual([alarm.Dimensions.map(({ Name }) => Name)]);
    expect(published[alarm.Dimensions[0].Name]).toBe(alarm.Dimensions[0].Value);
  }
}, 300_000);
