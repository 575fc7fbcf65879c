{{- define "stowage.image" -}}
{{ .Values.image.repository | default (index .Chart.Annotations "stowage.dev/repository") }}:{{ .Values.image.tag | default (.Chart.AppVersion | replace "+" "_") }}
{{- end }}

{{- define "stowage.list" -}}
{{ . | sortAlpha | uniq | toPrettyJson | indent 2 | trim }}
{{- end }}

{{/* The stored settings, to the byte as `stowage install` writes them: their hash is what restarts the pods. */}}
{{- define "stowage.settings" -}}
{{- $accounts := .Values.serviceAccounts }}
{{- if lt (values $accounts | uniq | len) (len $accounts) }}
{{- fail "serviceAccounts: two roles have the same account; give each its own, as each has its own rights" }}
{{- end -}}
{
  "namespace": {{ toJson .Release.Namespace }},
  "image": {{ include "stowage.image" . | toJson }},
  "pullPolicy": {{ toJson .Values.image.pullPolicy }},
  {{- with .Values.imagePullSecrets }}
  "pullSecrets": {{ include "stowage.list" . }},
  {{- end }}
  "serviceAccounts": {
    "operator": {{ toJson $accounts.operator }},
    "agent": {{ toJson $accounts.agent }},
    "task": {{ toJson $accounts.task }},
    "provisioner": {{ toJson $accounts.provisioner }},
    "nodePlugin": {{ toJson $accounts.nodePlugin }},
    "keeper": {{ toJson $accounts.keeper }}
  },
  "kubeletDir": {{ toJson .Values.kubeletDir }},
  "logLevel": {{ toJson .Values.logLevel }}
  {{- with .Values.allowDevices }},
  "allowDevices": {{ include "stowage.list" . }}
  {{- end }}
  {{- if or .Values.image.repository .Values.image.tag }},
  "imageChosen": true
  {{- end }}
}
{{- end }}
