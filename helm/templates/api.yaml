{{- $name := include "maywant.name" . }}
{{- $labels := include "maywant.labels" (dict "root" . "component" "api") }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
    spec:
      {{- include "maywant.pod" . | nindent 6 }}
      # The pause before the stop, 30 seconds for requests in flight, and a last drain.
      terminationGracePeriodSeconds: 60
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- $labels | nindent 14 }}
      containers:
        - name: api
          image: {{ required "Set images.serve." .Values.images.serve | quote }}
          command: [maywant, serve, --host, 0.0.0.0, --port, "8000"]
          {{- include "maywant.container" . | nindent 10 }}
          ports:
            - { name: http, containerPort: 8000 }
          # The first start fetches the release.
          startupProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 3
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          # Requests go on arriving until every node knows that the pod is leaving.
          lifecycle:
            preStop:
              sleep: { seconds: 5 }
          resources: {{ toJson .Values.api.resources }}
          volumeMounts:
            - { name: cache, mountPath: /state }
      volumes:
        - name: cache
          emptyDir: { sizeLimit: {{ .Values.api.cacheSize }} }
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  selector: {{- $labels | nindent 4 }}
  ports:
    - { name: http, port: {{ .Values.api.port }}, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- $labels | nindent 6 }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: {{ $name }} }
  minReplicas: {{ .Values.api.minReplicas }}
  maxReplicas: {{ .Values.api.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: {{ .Values.api.targetCpuPercent }} }
