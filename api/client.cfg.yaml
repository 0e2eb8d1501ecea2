package: api
output: client.gen.go
generate:
  client: true
compatibility:
  always-prefix-enum-values: true
output-options:
  name-normalizer: ToCamelCaseWithInitialisms
  nullable-type: true
