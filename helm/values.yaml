# Built from the Dockerfile's two targets, and pushed to your own registry.
images:
  serve: ""
  train: ""
imagePullSecrets: []

# An existing Secret. Each of its keys becomes a variable of the API and the trainer. It needs
# MAYWANT_DATABASE_URL, MAYWANT_REDIS_URL, MAYWANT_API_KEY, MAYWANT_ADMIN_KEY and MAYWANT_SECRET,
# and the storage's credentials unless the service account gives them.
secretName: ""
serviceAccountName: ""
storageUrl: ""

# Further variables that are not secret, such as MAYWANT_LANGUAGE or AWS_REGION.
env: {}

api:
  minReplicas: 2
  maxReplicas: 6
  targetCpuPercent: 50
  port: 8000
  # One worker uses one core.
  resources:
    requests: { cpu: "1", memory: 1Gi }
    limits: { cpu: "1", memory: 2Gi }
  cacheSize: 10Gi

trainer:
  schedule: "17 3 * * *"
  timeZone: Etc/UTC
  deadlineSeconds: 21600
  # Any Kubernetes volume that holds the shop's exports. Only the trainer mounts it.
  data: {}
  #  persistentVolumeClaim: { claimName: shop-exports }
  resources:
    requests: { cpu: "2", memory: 8Gi }
    limits: { memory: 8Gi }
  cacheSize: 30Gi
