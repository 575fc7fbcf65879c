# Makes `helm uninstall` fail, with nothing deleted, where `stowage uninstall` would refuse.
apiVersion: batch/v1
kind: Job
metadata:
  name: stowage-uninstall-check
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: stowage
    app.kubernetes.io/component: uninstall-check
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: {{ .Values.serviceAccounts.operator | quote }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets:
      {{- range . }}
      - name: {{ quote . }}
      {{- end }}
      {{- end }}
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: check
        image: {{ include "stowage.image" . | quote }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        command: [/stowage, uninstall, --check]
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
