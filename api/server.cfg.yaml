package: api
output: server.gen.go
generate:
  gin-server: true
  strict-server: true
compatibility:
  always-prefix-enum-values: true
output-options:
  name-normalizer: ToCamelCaseWithInitialisms
  nullable-type: true
