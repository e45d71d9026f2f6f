import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { FUNCTION_NAMES, FUNCTIONS, MACHINES, VARIABLES } from '../../lib/model/system.ts';
import { definitionOf, packaged } from '../../lib/packaged.ts';
import { folderWith, run, succeeding } from '../support/process.js';

const out = folderWith();
let resources;

beforeAll(async () => {
  // Run directly, because cdk.json would rebuild dist/ under the other tests.
  await succeeding(
    run(process.execPath, [packaged('dist', 'infra', 'app.js')], {
      env: { CDK_OUTDIR: out, CDK_CONTEXT_JSON: '{"aws:cdk:enable-asset-metadata":true}' },
    }),
  );
  resources = Object.values(JSON.parse(readFileSync(join(out, 'Logicloud.template.json'), 'utf8')).Resources);
});

const all = (type) => resources.filter(({ Type }) => Type === `AWS::${type}`);

test('it deploys the very bundles that the local host runs', () => {
  const deployed = all('Lambda::Function');
  expect(deployed).toHaveLength(FUNCTION_NAMES.length);
  for (const name of FUNCTION_NAMES) {
    const bundle = readFileSync(packaged('dist', 'functions', name, 'index.mjs'));
    const { Properties } = deployed.find(({ Metadata }) =>
      bundle.equals(readFileSync(join(out, Metadata['aws:asset:path'], 'index.mjs'))),
    );
    expect(Properties).toMatchObject({
      Runtime: 'nodejs24.x',
      Architectures: ['arm64'],
      Timeout: FUNCTIONS[name].seconds,
    });
    expect(Object.keys(Properties.Environment.Variables)).toEqual(Object.values(VARIABLES));
  }
});

test('it deploys the files in statemachines/, with every placeholder filled and under the names that the functions use', () => {
  const prefix = all('Lambda::Function')[0]
    .Properties.Environment.Variables[VARIABLES.machinePrefix]['Fn::Join'][1].at(-1)
    .split(':')
    .at(-1);
  for (const machine of MACHINES) {
    const { Properties } = all('StepFunctions::StateMachine').find(
      (each) => each.Properties.StateMachineName === prefix + machine,
    );
    expect(Properties.DefinitionString).toBe(definitionOf(machine));
    const placeholders = [...Properties.DefinitionString.matchAll(/\$\{([\w-]+)\}/g)].map(([, name]) => name);
    expect(new Set(Object.keys(Properties.DefinitionSubstitutions))).toEqual(new Set(placeholders));
  }
});

test('every route needs IAM, and the data outlives the stack', () => {
  expect(all('ApiGateway::Method').map(({ Properties }) => Properties.AuthorizationType)).toEqual([
    'AWS_IAM',
    'AWS_IAM',
  ]);
  expect([...all('DynamoDB::Table'), ...all('KMS::Key')].map(({ DeletionPolicy }) => DeletionPolicy)).toEqual([
    'Retain',
    'Retain',
  ]);
});

test('a schedule and an event start the sweep', () => {
  const target = { Arn: { Ref: expect.stringContaining('reconcile') } };
  expect(all('Events::Rule').map(({ Properties }) => Properties)).toMatchObject([
    { ScheduleExpression: 'rate(5 minutes)', Targets: [{ ...target, Input: '{}' }] },
    {
      EventPattern: { source: ['logicloud'], 'detail-type': ['Reconcile Requested'] },
      Targets: [{ ...target, InputPath: '$.detail' }],
    },
  ]);
});
