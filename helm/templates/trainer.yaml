{{- $labels := include "maywant.labels" (dict "root" . "component" "trainer") }}
{{- if not .Values.trainer.data }}
{{- fail "Set trainer.data." }}
{{- end }}
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ include "maywant.name" . }}-trainer
  labels: {{- $labels | nindent 4 }}
spec:
  schedule: {{ .Values.trainer.schedule | quote }}
  timeZone: {{ .Values.trainer.timeZone | quote }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # A release that the gate holds back would only be held back again.
      backoffLimit: 0
      activeDeadlineSeconds: {{ int .Values.trainer.deadlineSeconds }}
      template:
        metadata:
          labels: {{- $labels | nindent 12 }}
        spec:
          {{- include "maywant.pod" . | nindent 10 }}
          restartPolicy: Never
          containers:
            - name: trainer
              image: {{ required "Set images.train." .Values.images.train | quote }}
              command: [maywant, train, /data]
              {{- include "maywant.container" . | nindent 14 }}
              resources: {{ toJson .Values.trainer.resources }}
              volumeMounts:
                - { name: cache, mountPath: /state }
                - { name: data, mountPath: /data, readOnly: true }
          volumes:
            - name: cache
              emptyDir: { sizeLimit: {{ .Values.trainer.cacheSize }} }
            - {{ toJson (merge (dict "name" "data") .Values.trainer.data) }}
