FROM golang:1.26-alpine AS build
WORKDIR /src
COPY . .
# The functions import only the standard library, so this directory can stand as a module of its own.
RUN go mod init github.com/thaw/thaw/functions \
 && CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /thaw-function ./cmd/thaw-function

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /thaw-function /thaw-function
# Kubernetes can verify runAsNonRoot only for a numeric user.
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/thaw-function"]
