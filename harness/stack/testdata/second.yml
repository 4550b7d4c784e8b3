environment:
  twice: 2
