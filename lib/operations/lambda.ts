import { Logger } from '@aws-lambda-powertools/logger';
import { Metrics, MetricUnit } from '@aws-lambda-powertools/metrics';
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
import { messageOf } from '../model/errors.ts';
import { EVENT_SOURCE } from '../model/events.ts';
import { dig, textAt } from '../model/json.ts';
import { CLUSTER_ROLE_ENDPOINT, GOOGLE_ENDPOINT, METRICS, type Resources, VARIABLES } from '../model/system.ts';
import { ClusterCredentials } from '../providers/eks/credentials.ts';
import { Eks } from '../providers/eks/eks.ts';
import { Google } from '../providers/gke/google.ts';
import { OpenStack } from '../providers/magnum/openstack.ts';
import { Store } from '../store/store.ts';
import { Table } from '../store/table.ts';
import { Vault } from '../store/vault.ts';
import type { Log, Machines, Services } from './services.ts';

// Without a timeout, a connection that died during a freeze would hang a call for as long as the function may run.
const clientConfig = () => ({
  maxAttempts: 5,
  userAgentAppId: process.env.AWS_LAMBDA_FUNCTION_NAME?.slice(-50),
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
  const role = new ClusterCredentials({
    arn: resource('clusterRole'),
    endpoint: process.env[CLUSTER_ROLE_ENDPOINT],
    caller: clientConfig().userAgentAppId,
  });
  return {
    store: new Store(table, new Vault(new KMSClient(clientConfig()), resource('key'))),
    pool: new Pool(),
    eks: new Eks(role),
    google: new Google(role, { region: process.env.AWS_REGION ?? '', endpoint: process.env[GOOGLE_ENDPOINT] }),
    openStack: new OpenStack(),
    measure(values) {
      const metrics = new Metrics({ namespace: METRICS.namespace, serviceName: resource('table') });
      for (const [name, value] of Object.entries(values)) metrics.addMetric(name, MetricUnit.Count, value);
      metrics.publishStoredMetrics();
    },
    machines: stepFunctions(resource('machinePrefix')),
    publish: eventBridge(resource('bus')),
    log: new Logger({ serviceName: 'logicloud' }),
  };
}

/** Makes a Lambda handler. Its clients, connections and caches last as long as the execution environment. */
export function lambda<Event, Result>(task: (services: Services, event: Event) => Promise<Result>) {
  const shared = connectServices();
  return async (event: Event, context: Pick<Context, 'getRemainingTimeInMillis' | 'awsRequestId'>): Promise<Result> => {
    // Only identifiers are taken from the event: an API request's body may hold credentials.
    const operation = textAt(dig(event, 'ticket') ?? event, 'operation') ?? textAt(event, 'execution');
    const about = { operation, request: context.awsRequestId };
    const log: Log = {
      info: (message, details) => shared.log.info(message, { ...about, ...details }),
      error: (message, details) => shared.log.error(message, { ...about, ...details }),
    };
    try {
      return await task({ ...shared, log, deadline: Date.now() + context.getRemainingTimeInMillis() }, event);
    } catch (error) {
      log.error('a task failed', { cause: error instanceof Error ? error.stack : messageOf(error) });
      throw error;
    }
  };
}
