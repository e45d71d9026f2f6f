# One total for the team over all its clusters, within a ceiling for the whole project.
apiVersion: logicloud/v1
kind: Project
metadata: { name: research }
spec:
  budget: { requests.cpu: 20, pods: 100 }
---
apiVersion: logicloud/v1
kind: LogicalCloud
metadata: { project: research, name: training }
spec:
  clusters: { selector: "env in (dev, staging, prod)" }
  members:
    - { name: alice, roles: [edit] }
  budget: { requests.cpu: 15 }
  quota: { pods: 30 }
  limits:
    defaultRequest: { cpu: 1 }
