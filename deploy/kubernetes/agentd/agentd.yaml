apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: thaw-agentd
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: thaw-agentd
spec:
  # Two at once would give the gateway different orders.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: thaw-agentd}
  template:
    metadata:
      labels: {app.kubernetes.io/name: thaw-agentd}
    spec:
      # It talks only to the gateway and to Prometheus, so it has no rights in the cluster at all.
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agentd
          image: thaw-agentd
          imagePullPolicy: IfNotPresent
          args:
            - --gateway=http://gateway.openfaas:8080
            - --prometheus=http://prometheus.openfaas:9090
            - --password-file=/var/secrets/basic-auth-password
            - --state=/var/lib/thaw
            - --listen=:8083
            - --log-format=json
          ports:
            - {name: http, containerPort: 8083}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 30
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {cpu: "1", memory: 512Mi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/thaw}
            - {name: basic-auth, mountPath: /var/secrets, readOnly: true}
      volumes:
        - name: state
          persistentVolumeClaim: {claimName: thaw-agentd}
        - name: basic-auth
          secret:
            secretName: basic-auth
            items:
              - {key: basic-auth-password, path: basic-auth-password}
