# Each new revision goes to dev, then to staging, then to the other clusters, two at a time.
apiVersion: logicloud/v1
kind: LogicalCloud
metadata: { name: storefront }
spec:
  clusters: { selector: "env in (dev, staging, prod)" }
  rollout: { steps: [env=dev, env=staging], maxParallel: 2, soak: 2s, timeout: 5m, maxFailures: 0 }
  values: { greeting: hello }
  manifests:
    - apiVersion: v1
      kind: ConfigMap
      metadata: { name: settings }
      data: { greeting: "${{ values.greeting }}" }
