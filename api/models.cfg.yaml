package: api
output: models.gen.go
generate:
  models: true
compatibility:
  always-prefix-enum-values: true
output-options:
  name-normalizer: ToCamelCaseWithInitialisms
  nullable-type: true
