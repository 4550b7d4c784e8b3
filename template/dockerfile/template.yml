# faas-cli wants a template even for a plain Dockerfile, and downloads one if this is missing.
language: dockerfile
