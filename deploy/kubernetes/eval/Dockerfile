# First put a static thaw-job in the build's folder; docs/kubernetes.md has the commands.
FROM scratch
COPY thaw-job /thaw-job
# Kubernetes can verify runAsNonRoot only for a numeric user.
USER 65532:65532
ENTRYPOINT ["/thaw-job"]
