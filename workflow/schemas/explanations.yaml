users: &count { type: integer, minimum: 1 }
subsets: *count
tuning_users: *count
shard_size: *count
seed: &seed { type: integer, minimum: 0, maximum: 4294967294 }
sizes: { type: array, minItems: 1, uniqueItems: true, items: *count }
methods: { type: array, minItems: 1, uniqueItems: true, items: { type: string } }

explainers:
  type: object
  propertyNames: &name { type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9_-]*$" }
  additionalProperties: { type: string, pattern: "^.+\\.py:\\w+$" }

svd:
  type: object
  additionalProperties: false
  properties:
    engine: { enum: [compiled, surprise] }
    factors: &factors { type: integer, minimum: 1, maximum: 2048 }
    epochs: *count
    learning_rate: &positive { type: number, exclusiveMinimum: 0 }
    regularisation: { type: number, minimum: 0 }

protocol:
  type: object
  additionalProperties: false
  properties:
    min_ratings: { type: integer, minimum: 2 }
    removed_fraction: { type: number, exclusiveMinimum: 0, exclusiveMaximum: 1 }
    placebos: *count
    liked_stars: { type: number, minimum: 1, maximum: 5 }
    <<: &readings
      liked_by: { type: array, minItems: 1, uniqueItems: true, items: { enum: [rating, score] } }
      indicator: { enum: [count, literal] }
      removed_may_return: { type: boolean }
      fresh_seeds: { type: boolean }

tuning: &tuning
  type: object
  additionalProperties: false
  properties:
    svd:
      type: object
      additionalProperties: false
      properties:
        gamma: { type: array, minItems: 1, items: { type: number, minimum: 0, maximum: 1 } }
        target: { type: array, minItems: 1, items: { type: number } }
    mlp:
      type: object
      additionalProperties: false
      properties:
        steps: { type: array, minItems: 1, items: *count }
        eta: { type: array, minItems: 1, items: *positive }
    similarity:
      type: object
      additionalProperties: false
      properties:
        measure: { type: array, minItems: 1, items: { enum: [dot, cosine] } }
    influence:
      type: object
      additionalProperties: false
      properties:
        scope: { type: array, minItems: 1, items: { enum: [all, user] } }
        damping: { type: array, minItems: 1, items: *positive }

experiments:
  type: array
  items: &experiment
    type: object
    additionalProperties: false
    required: [dataset, model]
    properties: &experiment_keys
      dataset: { type: string }
      model: { type: string }
      factors: *factors
      seed: *seed
      users: *count
      subsets: *count
      tuning: *tuning
      <<: *readings

sensitivity:
  type: object
  additionalProperties: false
  properties:
    in_every_run: { type: boolean }
    base: *experiment
    variants:
      type: array
      minItems: 1
      items: &variant
        type: object
        additionalProperties: false
        required: [name]
        properties: { name: *name, <<: *experiment_keys }
    further_variants: { type: array, items: *variant }
