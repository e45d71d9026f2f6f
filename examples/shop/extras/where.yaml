apiVersion: v1
kind: ConfigMap
metadata:
  name: where
data:
  cluster: ${{ cluster.name }}
  environment: ${{ cluster.labels.env }}
  tier: ${{ values.tier }}
