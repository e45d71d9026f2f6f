import { Logger } from '@aws-lambda-powertools/logger';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { EventBridgeClient, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import { KMSClient } from '@aws-sdk/client-kms';
import {
  DescribeExecutionCommand,
  ExecutionAlreadyExists,
  ExecutionDoesNotExist,
  SFNClient,
  StartExecutionCommand,
} from '@aws-sdk/client-sfn';
import type { Context } from 'aws-lambda';
import { Pool } from '../kube/pool.ts';
import { EVENT_SOURCE } from '../model/events.ts';
import { type Resources, VARIABLES } from '../model/system.ts';
import { Store } from '../store/store.ts';
import { Table } from '../store/table.ts';
import { Vault } from '../store/vault.ts';
import type { Machines, Services } from './services.ts';

// Without a timeout, a connection that died during a freeze would hang a call for as long as the function may run.
const clientConfig = () => ({
  maxAttempts: 5,
  requestHandler: { connectionTimeout: 5000, requestTimeout: 10_000, throwOnRequestTimeout: true },
});

function resource(name: keyof Resources): string {
  const value = process.env[VARIABLES[name]];
  if (!value) throw new Error(`${VARIABLES[name]} is not set`);
  return value;
}

function stepFunctions(prefix: string): Machines {
  const client = new SFNClient(clientConfig());
  return {
    async start(machine, name, input) {
      try {
        await client.send(
          new StartExecutionCommand({ stateMachineArn: prefix + machine, name, input: JSON.stringify(input) }),
        );
      } catch (error) {
        if (!(error instanceof ExecutionAlreadyExists)) throw error;
      }
    },
    async isRunning(machine, name) {
      const executionArn = `${prefix.replace(':stateMachine:', ':execution:')}${machine}:${name}`;
      try {
        return (await client.send(new DescribeExecutionCommand({ executionArn }))).status === 'RUNNING';
      } catch (error) {
        if (error instanceof ExecutionDoesNotExist) return false;
        throw error;
      }
    },
  };
}

function eventBridge(bus: string): Services['publish'] {
  const client = new EventBridgeClient(clientConfig());
  return async (events) => {
    const Entries = events.map(({ type, detail }) => ({
      EventBusName: bus,
      Source: EVENT_SOURCE,
      DetailType: type,
      Detail: JSON.stringify(detail),
    }));
    const reply = await client.send(new PutEventsCommand({ Entries }));
    // PutEvents answers 200 even when some entries failed.
    return events.filter((_, index) => reply.Entries?.[index]?.EventId !== undefined);
  };
}

function connectServices(): Omit<Services, 'deadline'> {
  const table = new Table(new DynamoDBClient(clientConfig()), resource('table'));
  return {
    store: new Store(table, new Vault(new KMSClient(clientConfig()), resource('key'))),
    pool: new Pool(),
    machines: stepFunctions(resource('machinePrefix')),
    publish: eventBridge(resource('bus')),
    log: new Logger({ serviceName: 'logicloud' }),
  };
}

/** Makes a Lambda handler. Its clients, connections and caches last as long as the execution environment. */
export function lambda<Event, Result>(task: (services: Services, event: Event) => Promise<Result>) {
  const shared = connectServices();
  return (event: Event, context: Pick<Context, 'getRemainingTimeInMillis'>): Promise<Result> =>
    task({ ...shared, deadline: Date.now() + context.getRemainingTimeInMillis() }, event);
}
