{{/* Short enough for a CronJob's name with its suffix. */}}
{{- define "maywant.name" -}}
{{- .Release.Name | trunc 44 | trimSuffix "-" -}}
{{- end -}}

{{- define "maywant.labels" -}}
app.kubernetes.io/name: maywant
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .component }}
{{- end -}}

{{- define "maywant.pod" -}}
{{- with .Values.serviceAccountName }}
serviceAccountName: {{ . | quote }}
{{- end }}
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  fsGroup: 10001
  seccompProfile: { type: RuntimeDefault }
{{- end -}}

{{- define "maywant.container" -}}
securityContext:
  allowPrivilegeEscalation: false
  capabilities: { drop: [ALL] }
envFrom:
  - secretRef: { name: {{ required "Set secretName." .Values.secretName | quote }} }
env:
  - { name: MAYWANT_HOME, value: /state/home }
  - { name: MAYWANT_STORAGE_URL, value: {{ required "Set storageUrl." .Values.storageUrl | quote }} }
  {{- range $name, $value := .Values.env }}
  - name: {{ $name | quote }}
    value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}
  {{- end }}
{{- end -}}
