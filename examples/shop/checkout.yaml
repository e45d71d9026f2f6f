apiVersion: logicloud/v1
kind: LogicalCloud
metadata:
  project: shop
  name: checkout
  description: Checkout team
spec:
  clusters:
    selector: env in (dev, staging, prod)
  labels: { cost-centre: retail }
  members:
    - { name: alice, roles: [edit] } # Logicloud issues her credentials
    - { name: ci, roles: [deployer] }
    - { name: sre, group: "oidc:sre", roles: [admin] }
  roles:
    - name: deployer
      rules: [{ apiGroups: [apps], resources: [deployments], verbs: [get, list, patch] }]
  quota: { pods: 2, limits.cpu: 4, limits.memory: 8Gi }
  limits:
    default: { cpu: 500m, memory: 256Mi }
  network: { allowFrom: [ingress-nginx] }
  values: { tier: standard }
  manifests:
    - file: extras/
  overrides:
    - { selector: env=prod, quota: { pods: 50, limits.cpu: 32 }, values: { tier: gold } }
