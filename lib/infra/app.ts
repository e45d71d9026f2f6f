import { App, CfnOutput, Stack } from 'aws-cdk-lib';
import { Logicloud } from './logicloud.ts';

const stack = new Stack(new App(), 'Logicloud', { description: 'Logicloud: logical clouds on a Kubernetes fleet' });
const { url, clusterRole } = new Logicloud(stack, 'System');
new CfnOutput(stack, 'Url', { value: url, description: 'The value for LOGICLOUD_URL' });
new CfnOutput(stack, 'ClusterRole', {
  value: clusterRole.roleArn,
  description: 'The one role to admit to EKS clusters',
});
