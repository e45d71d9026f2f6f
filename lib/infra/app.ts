import { App, CfnOutput, Stack } from 'aws-cdk-lib';
import { Logicloud } from './logicloud.ts';

const stack = new Stack(new App(), 'Logicloud', { description: 'Logicloud: logical clouds on a Kubernetes fleet' });
const { api } = new Logicloud(stack, 'System');
new CfnOutput(stack, 'Url', { value: api.url, description: 'The value for LOGICLOUD_URL' });
