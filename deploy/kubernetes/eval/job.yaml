apiVersion: batch/v1
kind: Job
metadata:
  name: thaw-eval
spec:
  # A missed threshold is a result, and no reason to run again.
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: thaw-eval
      enableServiceLinks: false
      # Time to save what was measured, and to remove the functions.
      terminationGracePeriodSeconds: 120
      # The two pods share a volume that only one node can mount.
      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app.kubernetes.io/name: thaw-results}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: thaw
          image: thaw-job
          imagePullPolicy: IfNotPresent
          command: [/thaw-job, eval, --runtime=kubernetes]
          workingDir: /data
          livenessProbe:
            httpGet: {path: /healthz, port: 8081}
            periodSeconds: 30
            timeoutSeconds: 10
          # Throttling the load generator and the gateway would show as the functions' latency, so the limit is high.
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: results, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: results
          persistentVolumeClaim: {claimName: thaw-results}
        - name: tmp
          emptyDir: {}
