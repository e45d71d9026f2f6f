# A preview that deletes itself three days after its last apply.
apiVersion: logicloud/v1
kind: LogicalCloud
metadata: { name: preview-1234 }
spec:
  clusters: { selector: env=dev }
  members:
    - { name: reviewer, roles: [view] }
  quota: { pods: 10 }
  expiresAfter: 72h
