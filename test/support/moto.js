import { fork, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, request as send } from 'node:http';
import { join } from 'node:path';
import { buffer, json } from 'node:stream/consumers';
import { CreateTableCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { CreateKeyCommand, KMSClient } from '@aws-sdk/client-kms';
import { CreateStateMachineCommand, SFNClient } from '@aws-sdk/client-sfn';
import pLimit from 'p-limit';
import { packaged } from '../../lib/packaged.ts';
import { ACCOUNT, resolved, template } from './template.js';
import { tool } from './tools.js';

async function listening(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server.address().port;
}

export async function startMoto(env = { ...process.env, AWS_ENDPOINT_URL: undefined }) {
  const moto = spawn(tool('python'), [packaged('test', 'support', 'run-moto.py')], {
    env,
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const port = Number(String((await once(moto.stdout, 'data'))[0]));
  const endpoint = `http://127.0.0.1:${port}`;
  return { moto, port, endpoint };
}

/** moto's DynamoDB loses updates unless it is called one request at a time. */
function inSingleFile(port) {
  const one = pLimit(1);
  return createServer((request, response) =>
    one(async () => {
      const body = await buffer(request);
      const reply = await new Promise((resolve) =>
        send({ host: '127.0.0.1', port, method: 'POST', headers: request.headers }, resolve).end(body),
      );
      response.writeHead(reply.statusCode, { 'content-type': reply.headers['content-type'] }).end(await buffer(reply));
    }),
  );
}

/**
 * Deploys the synthesised assembly by hand, since moto cannot: its table, key and state machines go to moto, and its
 * bundles run on Node 24 with the template's environment. None of the local host is involved.
 */
export async function deployToMoto() {
  const functions = new Map();
  const output = [];
  const invoke = (id, event) =>
    new Promise((resolve) => {
      const [child, request] = [functions.get(id), randomUUID()];
      const listener = (message) => message.id === request && child.off('message', listener) && resolve(message);
      child.on('message', listener).send({ id: request, event });
    });
  const lambda = createServer(async (request, response) => {
    const { result, error } = await invoke(
      decodeURIComponent(request.url.split('/')[3]).split(':').at(-1),
      await json(request),
    );
    response.writeHead(200, error ? { 'x-amz-function-error': 'Unhandled' } : {}).end(JSON.stringify(error ?? result));
  });

  const env = {
    ...process.env,
    MOTO_PORT: await listening(lambda),
    AWS_ENDPOINT_URL: undefined,
    AWS_DEFAULT_REGION: 'us-east-1',
  };
  const { moto, port, endpoint } = await startMoto(env);
  const config = { stepfunctions: { execute_state_machine: true }, lambda: { use_docker: false } };
  await fetch(`${endpoint}/moto-api/config`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(config),
  });
  const dynamo = inSingleFile(port);
  const dynamoPort = await listening(dynamo);

  const { KeyMetadata } = await new KMSClient({ endpoint }).send(new CreateKeyCommand({}));
  const stack = resolved(template, (id, attribute) => {
    const arns = {
      'AWS::KMS::Key': KeyMetadata.Arn,
      'AWS::IAM::Role': `arn:aws:iam::${ACCOUNT}:role/${id}`,
      'AWS::Lambda::Function': `arn:aws:lambda:us-east-1:${ACCOUNT}:function:${id}`,
    };
    return (attribute === 'Arn' && arns[template.Resources[id].Type]) || id;
  });
  const [{ id: TableName, KeySchema, AttributeDefinitions, BillingMode }] = stack.all('DynamoDB::Table');
  await new DynamoDBClient({ endpoint }).send(
    new CreateTableCommand({ TableName, KeySchema, AttributeDefinitions, BillingMode }),
  );
  const sfn = new SFNClient({ endpoint });
  const machines = {};
  for (const { StateMachineName: name, DefinitionString, DefinitionSubstitutions, RoleArn: roleArn } of stack.all(
    'StepFunctions::StateMachine',
  )) {
    const definition = DefinitionString.replace(/\$\{([\w-]+)\}/g, (_, key) => DefinitionSubstitutions[key]);
    machines[name.split('-').at(-1)] = (
      await sfn.send(new CreateStateMachineCommand({ name, definition, roleArn }))
    ).stateMachineArn;
  }

  const aws = {
    AWS_ENDPOINT_URL: endpoint,
    AWS_ENDPOINT_URL_DYNAMODB: `http://127.0.0.1:${dynamoPort}`,
    AWS_REGION: 'us-east-1',
    AWS_ACCESS_KEY_ID: 'test',
    AWS_SECRET_ACCESS_KEY: 'test',
    AWS_EC2_METADATA_DISABLED: 'true',
  };
  const versions = await Promise.all(
    stack.all('Lambda::Function').map(async ({ id, Code, Handler, Timeout, Environment }) => {
      const bundle = join(
        process.env.TEST_ASSEMBLY,
        `asset.${Code.S3Key.replace('.zip', '')}`,
        Handler.replace('.handler', '.mjs'),
      );
      const options = {
        execPath: tool('node'),
        execArgv: [],
        env: { ...Environment.Variables, ...aws },
        stdio: ['ignore', 'pipe', 'inherit', 'ipc'],
      };
      const child = fork(packaged('test', 'support', 'lambda-runtime.js'), [bundle, Timeout], options);
      child.stdout.on('data', (chunk) => output.push(chunk));
      functions.set(id, child);
      return (await once(child, 'message'))[0].version;
    }),
  );

  return {
    versions,
    machines,
    sfn,
    table: TableName,
    logged: () =>
      Buffer.concat(output)
        .toString()
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line)),
    async api(httpMethod, path, body) {
      const requestContext = {
        path: `/prod${path}`,
        identity: { userArn: `arn:aws:sts::${ACCOUNT}:assumed-role/admin/test` },
      };
      const event = {
        httpMethod,
        path,
        headers: null,
        multiValueQueryStringParameters: null,
        body: body ? btoa(JSON.stringify(body)) : null,
        isBase64Encoded: true,
        requestContext,
      };
      const { result } = await invoke(stack.fn('api').id, event);
      return { status: result.statusCode, body: JSON.parse(atob(result.body)) };
    },
    stop() {
      for (const child of [moto, ...functions.values()]) child.kill();
      for (const server of [lambda, dynamo]) server.close().closeAllConnections();
    },
  };
}
