# The learning service as a function; see docs/service.md. Run faas-cli from the repository's root.
version: 1.0
provider:
  name: openfaas

functions:
  thaw-service:
    lang: dockerfile
    handler: ./deploy/service
    image: ${THAW_SERVICE_IMAGE:-thaw-service:latest}
    # As it stands, all traces and models are in an SQLite file that dies with the container.
    # To keep them, put a postgres:// URL in the secret thaw-db, and uncomment the three lines below.
    secrets:
      - thaw-token
    #  - thaw-db
    #environment:
    #  THAW_DB_FILE: /var/openfaas/secrets/thaw-db
    # A training runs between requests, so scaling to zero would cut it off. A second replica would have
    # an SQLite file of its own.
    labels:
      com.openfaas.scale.min: "1"
      com.openfaas.scale.max: "1"
      com.openfaas.scale.zero: "false"
    limits:
      memory: 2Gi
    readonly_root_filesystem: true
