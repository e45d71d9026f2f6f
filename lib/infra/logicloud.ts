import { ArnFormat, Aws, Duration, Names, Stack } from 'aws-cdk-lib';
import * as apigateway from 'aws-cdk-lib/aws-apigateway';
import * as dynamodb from 'aws-cdk-lib/aws-dynamodb';
import * as events from 'aws-cdk-lib/aws-events';
import * as targets from 'aws-cdk-lib/aws-events-targets';
import * as iam from 'aws-cdk-lib/aws-iam';
import * as kms from 'aws-cdk-lib/aws-kms';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import * as sfn from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import {
  environmentOf,
  FUNCTION_NAMES,
  FUNCTIONS,
  type FunctionName,
  type FunctionSpec,
  MACHINES,
  type MachineName,
  RULES,
  SWEEP_EVERY_MINUTES,
  TABLE,
} from '../model/system.ts';
import { definitionOf, packaged } from '../packaged.ts';

/** The whole system on AWS, from the same table of functions, machines and rules as the local host. */
export class Logicloud extends Construct {
  readonly api: apigateway.RestApi;
  private readonly table: dynamodb.Table;
  private readonly key: kms.Key;
  private readonly bus: events.IEventBus;
  /** Functions start machines that invoke functions, so the machines are named beforehand to avoid a cycle. */
  private readonly machinePrefix = `${Names.uniqueResourceName(this, { maxLength: 60 })}-`;

  constructor(scope: Construct, id: string) {
    super(scope, id);
    this.table = new dynamodb.Table(this, 'Table', {
      partitionKey: { name: TABLE.partitionKey, type: dynamodb.AttributeType.STRING },
      sortKey: { name: TABLE.sortKey, type: dynamodb.AttributeType.STRING },
      timeToLiveAttribute: TABLE.timeToLive,
      billingMode: dynamodb.BillingMode.PAY_PER_REQUEST,
    });
    this.key = new kms.Key(this, 'Key', { enableKeyRotation: true, description: 'Wraps the data keys of Logicloud' });
    this.bus = events.EventBus.fromEventBusName(this, 'Bus', 'default');

    const functions = keyed(FUNCTION_NAMES, (name) => this.addFunction(name, FUNCTIONS[name]));
    const machines = keyed(MACHINES, (name) => this.addMachine(name, functions));
    new events.Rule(this, 'Schedule', {
      schedule: events.Schedule.rate(Duration.minutes(SWEEP_EVERY_MINUTES)),
      targets: [new targets.SfnStateMachine(machines.reconcile, { input: events.RuleTargetInput.fromObject({}) })],
    });
    for (const { source, detailType, machine } of RULES) {
      new events.Rule(this, detailType, {
        eventPattern: { source: [source], detailType: [detailType] },
        targets: [
          new targets.SfnStateMachine(machines[machine], { input: events.RuleTargetInput.fromEventPath('$.detail') }),
        ],
      });
    }
    this.api = new apigateway.LambdaRestApi(this, 'Api', {
      handler: functions.api,
      defaultMethodOptions: { authorizationType: apigateway.AuthorizationType.IAM },
      endpointTypes: [apigateway.EndpointType.REGIONAL],
      // Bodies travel as base64 both ways, which keeps a 4 MiB document inside Lambda's 6 MB whatever it holds.
      binaryMediaTypes: ['*/*'],
      cloudWatchRole: false,
    });
  }

  private statesArn(resource: 'stateMachine' | 'execution', name: string): string {
    return Stack.of(this).formatArn({
      service: 'states',
      resource,
      resourceName: this.machinePrefix + name,
      arnFormat: ArnFormat.COLON_RESOURCE_NAME,
    });
  }

  private addFunction(name: FunctionName, { seconds, memoryMb, key, starts = [] }: FunctionSpec): lambda.Function {
    const resources = {
      table: this.table.tableName,
      key: this.key.keyArn,
      bus: this.bus.eventBusName,
      machinePrefix: this.statesArn('stateMachine', ''),
    };
    const handler = new lambda.Function(this, `${name} function`, {
      runtime: lambda.Runtime.NODEJS_24_X,
      architecture: lambda.Architecture.ARM_64,
      code: lambda.Code.fromAsset(packaged('dist', 'functions', name)),
      handler: 'index.handler',
      timeout: Duration.seconds(seconds),
      memorySize: memoryMb,
      environment: environmentOf(resources),
    });
    const allow = (actions: string[], arns: string[]) =>
      handler.addToRolePolicy(new iam.PolicyStatement({ actions, resources: arns }));
    allow(
      ['GetItem', 'BatchGetItem', 'Query', 'PutItem', 'DeleteItem'].map((action) => `dynamodb:${action}`),
      [this.table.tableArn],
    );
    allow(['events:PutEvents'], [this.bus.eventBusArn]);
    if (key) allow(key === 'decrypt' ? ['kms:Decrypt'] : ['kms:Decrypt', 'kms:GenerateDataKey'], [this.key.keyArn]);
    for (const machine of starts) {
      allow(['states:StartExecution'], [this.statesArn('stateMachine', machine)]);
      allow(['states:DescribeExecution'], [this.statesArn('execution', `${machine}:*`)]);
    }
    return handler;
  }

  private addMachine(name: MachineName, functions: Record<FunctionName, lambda.Function>): sfn.StateMachine {
    const definition = definitionOf(name);
    const used = FUNCTION_NAMES.filter((each) => definition.includes(`\${${each}}`));
    const machine = new sfn.StateMachine(this, `${name} machine`, {
      stateMachineName: this.machinePrefix + name,
      definitionBody: sfn.DefinitionBody.fromString(definition),
      definitionSubstitutions: {
        partition: Aws.PARTITION,
        ...Object.fromEntries(used.map((each) => [each, functions[each].functionArn])),
      },
    });
    for (const each of used) functions[each].grantInvoke(machine);
    return machine;
  }
}

function keyed<Key extends string, Value>(keys: readonly Key[], make: (key: Key) => Value): Record<Key, Value> {
  return Object.fromEntries(keys.map((key) => [key, make(key)])) as Record<Key, Value>;
}
