environment:
  overridden: first
  twice: first
  literal: ${STACK_TEST_SET}
