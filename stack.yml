# The built-in functions; see docs/functions.md.
# It names no gateway, so OPENFAAS_URL or --gateway decides.
version: 1.0
provider:
  name: openfaas

functions:
  hello-world:
    lang: dockerfile
    handler: ./functions
    image: ${THAW_IMAGE:-thaw-functions:latest}
    environment:
      function: hello-world
    limits:
      memory: 128Mi
      cpu: 500m
    readonly_root_filesystem: true

  fibonacci:
    lang: dockerfile
    handler: ./functions
    image: ${THAW_IMAGE:-thaw-functions:latest}
    environment:
      function: fibonacci
    limits:
      memory: 128Mi
      cpu: 500m
    readonly_root_filesystem: true

  image-resizer:
    lang: dockerfile
    handler: ./functions
    image: ${THAW_IMAGE:-thaw-functions:latest}
    environment:
      function: image-resizer
    limits:
      memory: 128Mi
      cpu: 500m
    readonly_root_filesystem: true

  json-parser:
    lang: dockerfile
    handler: ./functions
    image: ${THAW_IMAGE:-thaw-functions:latest}
    environment:
      function: json-parser
    limits:
      memory: 128Mi
      cpu: 500m
    readonly_root_filesystem: true

  matrix-multiplication:
    lang: dockerfile
    handler: ./functions
    image: ${THAW_IMAGE:-thaw-functions:latest}
    environment:
      function: matrix-multiplication
    limits:
      memory: 128Mi
      cpu: 500m
    readonly_root_filesystem: true

  string-reverser:
    lang: dockerfile
    handler: ./functions
    image: ${THAW_IMAGE:-thaw-functions:latest}
    environment:
      function: string-reverser
    limits:
      memory: 128Mi
      cpu: 500m
    readonly_root_filesystem: true

  sort-list:
    lang: dockerfile
    handler: ./functions
    image: ${THAW_IMAGE:-thaw-functions:latest}
    environment:
      function: sort-list
    limits:
      memory: 128Mi
      cpu: 500m
    readonly_root_filesystem: true

  generate-uuids:
    lang: dockerfile
    handler: ./functions
    image: ${THAW_IMAGE:-thaw-functions:latest}
    environment:
      function: generate-uuids
    limits:
      memory: 128Mi
      cpu: 500m
    readonly_root_filesystem: true

  http-fetcher:
    lang: dockerfile
    handler: ./functions
    image: ${THAW_IMAGE:-thaw-functions:latest}
    environment:
      function: http-fetcher
    limits:
      memory: 128Mi
      cpu: 500m
    readonly_root_filesystem: true

  prime-checker:
    lang: dockerfile
    handler: ./functions
    image: ${THAW_IMAGE:-thaw-functions:latest}
    environment:
      function: prime-checker
    limits:
      memory: 128Mi
      cpu: 500m
    readonly_root_filesystem: true
