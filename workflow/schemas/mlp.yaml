device: { enum: [auto, cpu, cuda] }
mlp:
  type: object
  additionalProperties: false
  properties:
    factors: { type: array, minItems: 1, uniqueItems: true, items: &count { type: integer, minimum: 1 } }
    learning_rates: { type: array, minItems: 1, uniqueItems: true, items: &rate { type: number, exclusiveMinimum: 0 } }
    choose_among:
      type: object
      additionalProperties: false
      properties:
        factors: { type: array, items: *count }
        learning_rates: { type: array, items: *rate }
    batch_size: *count
    validation_share: { type: number, exclusiveMinimum: 0, exclusiveMaximum: 1 }
    validation_seed: { type: integer, minimum: 0 }
    max_epochs: *count
    patience: *count
    further_nudges:
      type: object
      additionalProperties: false
      properties:
        steps: { type: array, items: *count }
        eta: { type: array, items: *rate }
    benchmark:
      type: object
      additionalProperties: false
      properties:
        cases:
          type: array
          minItems: 1
          items:
            type: object
            additionalProperties: false
            required: [dataset, factors]
            properties: { dataset: { type: string }, factors: *count }
        epochs: *count
