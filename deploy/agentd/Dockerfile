# From the repository's root: docker build -f deploy/agentd/Dockerfile -t thaw-agentd .
# The builder needs Go, a shell and /etc/ssl/certs/ca-certificates.crt.
ARG BUILDER=golang:1.26-alpine
FROM ${BUILDER} AS build
WORKDIR /src
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -o /out/agentd \
      -ldflags="-s -w -X github.com/thaw/thaw/internal/cli.version=${VERSION}" ./agentd/cmd/agentd \
 && mkdir /out/state

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/agentd /agentd
# A new volume takes this folder's owner. Nothing else is written to.
COPY --from=build --chown=65532:65532 /out/state /var/lib/thaw
VOLUME /var/lib/thaw
ENV STATE_DIRECTORY=/var/lib/thaw
# Kubernetes can verify runAsNonRoot only for a numeric user.
USER 65532:65532
# Other hosts reach it only with --listen :8083.
EXPOSE 8083
ENTRYPOINT ["/agentd"]
