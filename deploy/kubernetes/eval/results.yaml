apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: thaw-results
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 2Gi}
---
# Nothing can be copied from a pod that has finished, so this one holds the volume for kubectl exec.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: thaw-results
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: thaw-results}
  template:
    metadata:
      labels: {app.kubernetes.io/name: thaw-results}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: results
          image: thaw-job
          imagePullPolicy: IfNotPresent
          command: [/thaw-job, hold]
          workingDir: /data
          readinessProbe:
            httpGet: {path: /healthz, port: 8081}
            timeoutSeconds: 10
          livenessProbe:
            httpGet: {path: /healthz, port: 8081}
            periodSeconds: 30
            timeoutSeconds: 10
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {cpu: 500m, memory: 128Mi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: results, mountPath: /data, readOnly: true}
      volumes:
        - name: results
          persistentVolumeClaim: {claimName: thaw-results}
