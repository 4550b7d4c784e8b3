version: 1.0
provider:
  name: openfaas
  gateway: http://127.0.0.1:8080
configuration:
  copy: [common]

x-defaults: &defaults
  lang: dockerfile
  handler: ./functions
  limits: {memory: 128Mi, cpu: 0.5}
  readonly_root_filesystem: yes

functions:
  zebra:
    <<: *defaults
    image: localhost:5000/zebra
    fprocess: ./zebra --fast
    namespace: openfaas-fn
    constraints: []
    build_args: {GO111MODULE: on}
    environment:
      number: 1.50
      octal: 007
      flag: True
      date: 2024-01-01
      nothing:
      set: ${STACK_TEST_SET}
      unset: ${STACK_TEST_UNSET}
      fallback: ${STACK_TEST_UNSET:-plan b}
      nested: ${STACK_TEST_UNSET:-${STACK_TEST_SET}}
      short: ${STACK_TEST_SET:0:3}
      bare: $STACK_TEST_SET
      escaped: $${STACK_TEST_SET} a\\b
      overridden: inline
    environment_file:
      - first.yml
      - second.yml
    secrets:
      - api-key
      - ${STACK_TEST_UNSET}
    labels:
      com.openfaas.scale.max: 5
      com.openfaas.scale.type: rps
    annotations: {topic: orders}
    requests: {memory: 64Mi}
  ant:
    <<: *defaults
    image: ant:${STACK_TEST_SET}
    limits: {memory: 1Gi}
    readonly_root_filesystem: false
