export const USERNAME_PREFIX = 'logicloud:role:';
export const INSTALLATION_TAG = 'logicloud/installation';

/** What the role that reaches EKS clusters may do: it can admit only users of Logicloud's own, and delete only what is tagged. */
export function eksStatements(cluster: string, entries: string) {
  const made = {
    StringLike: { 'eks:username': `${USERNAME_PREFIX}*` },
    StringEquals: { 'eks:accessEntryType': 'STANDARD' },
    Null: { 'eks:kubernetesGroups': 'true' },
  };
  return [
    { Effect: 'Allow', Action: ['eks:DescribeCluster', 'eks:ListAccessEntries'], Resource: [cluster] },
    { Effect: 'Allow', Action: ['eks:DescribeAccessEntry'], Resource: [entries] },
    { Effect: 'Allow', Action: ['eks:CreateAccessEntry'], Resource: [cluster], Condition: made },
    {
      Effect: 'Allow',
      Action: ['eks:TagResource'],
      Resource: [cluster, entries],
      Condition: { 'ForAllValues:StringEquals': { 'aws:TagKeys': [INSTALLATION_TAG] } },
    },
    {
      Effect: 'Allow',
      Action: ['eks:DeleteAccessEntry'],
      Resource: [entries],
      Condition: { Null: { [`aws:ResourceTag/${INSTALLATION_TAG}`]: 'false' } },
    },
  ];
}
