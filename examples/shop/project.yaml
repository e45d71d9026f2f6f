# A project groups logical clouds, and says which clusters they may use.
apiVersion: logicloud/v1
kind: Project
metadata:
  name: shop
spec:
  clusterSelector: env in (dev, staging, prod)
