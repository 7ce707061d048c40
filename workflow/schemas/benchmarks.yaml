svd_benchmark:
  type: object
  additionalProperties: false
  properties:
    datasets: { type: array, uniqueItems: true, items: { type: string } }
    repeats: { type: integer, minimum: 1 }
    models:
      type: array
      minItems: 1
      items:
        type: object
        additionalProperties: false
        required: [model, factors]
        properties:
          model: { enum: [svd, svd-biased] }
          factors: { type: integer, minimum: 1, maximum: 2048 }
