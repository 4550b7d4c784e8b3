# First put a static thaw beside this file: CGO_ENABLED=0 GOOS=linux go build -o deploy/service/ ./harness/cmd/thaw
FROM scratch
COPY thaw /thaw
# Under a read-only root, /tmp is the one place that the platform leaves writable.
ENV XDG_DATA_HOME=/tmp
# Kubernetes can verify runAsNonRoot only for a numeric user.
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/thaw", "serve", "--listen", ":8080", "--token-file", "/var/openfaas/secrets/thaw-token"]
