# JSON Schema for the config's keys. Model families and methods declare their own.
config_version: { type: integer, const: 1 }
name: &file_name { type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9_.-]*$" }

data_folder: { type: [string, "null"], minLength: 1 }
netflix_cut_seed: { type: integer, minimum: 0 }
datasets:
  type: object
  propertyNames: *file_name
  additionalProperties:
    type: object
    additionalProperties: false
    required: [ratings]
    properties:
      ratings: { type: string, minLength: 1 }
      titles: { type: string, minLength: 1 }
      axes: { type: array, minItems: 2, maxItems: 2, items: { type: [string, integer] } }
      value: { type: [string, integer] }
      time: { type: [string, integer] }
      separator: { type: string, minLength: 1 }
      header: { type: boolean }
      decimal: { enum: [".", ","] }
      encoding: { type: string }
      duplicates: { enum: [last, first, mean, error] }
      matrix: { type: boolean }
      lines: { enum: [users, baskets] }
      unrated: { type: [number, string] }
      scale: { type: array, minItems: 2, maxItems: 2, items: { type: number } }
      clicks: { type: boolean }
      clicks_from: { type: number }

users: &count { type: integer, minimum: 1 }
subsets: *count
replicates: *count
judge_seeds: &judge_seeds { type: integer, minimum: 0 }
tuning_users: *count
users_per_retraining: *count
users_alone: *count
max_job_minutes: { type: [integer, "null"], minimum: 1 }
shard_size: { type: [integer, "null"], minimum: 1 }
seed: &seed { type: integer, minimum: 0, maximum: 4294967294 }
sizes: { type: array, minItems: 1, uniqueItems: true, items: *count }
top: &top { type: array, minItems: 1, uniqueItems: true, items: { <<: *count, maximum: 10 } }
methods: { type: array, minItems: 1, uniqueItems: true, items: { type: string } }
against: { type: [string, "null"] }
as_printed: &flag { type: boolean }
device: { enum: [auto, cpu, cuda] }
device_for: &names { type: array, uniqueItems: true, items: { type: string } }

explainers:
  type: object
  propertyNames: &name { type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9_-]*$" }
models:
  type: object
  propertyNames: *name
  additionalProperties: { type: string, pattern: "^.+\\.py:\\w+$" }

protocol:
  type: object
  additionalProperties: false
  properties:
    min_ratings: { type: integer, minimum: 2 }
    removed_fraction: { type: number, exclusiveMinimum: 0, exclusiveMaximum: 1 }
    liked_stars: { type: number, minimum: 1, maximum: 5 }
    <<: &own_choices
      placebos: *count
      liked_by: { type: array, minItems: 1, uniqueItems: true, items: { enum: [rating, score] } }
      indicator: { enum: [count, literal] }
      removed_may_return: *flag
      fresh_seeds: *flag

tuning: &tuning { type: object, additionalProperties: false }

experiments:
  type: array
  items: &experiment
    type: object
    additionalProperties: false
    required: [dataset, model]
    properties: &experiment_keys
      dataset: { type: string }
      model: { type: string }
      factors: &factors { type: integer, minimum: 1, maximum: 2048 }
      seed: *seed
      users: *count
      subsets: *count
      replicates: *count
      judge_seeds: *judge_seeds
      tuning_users: *count
      users_per_retraining: *count
      users_alone: *count
      as_printed: *flag
      top: *top
      allow_noise: *flag
      skip_methods: *names
      further: *flag
      tuning: *tuning
      <<: *own_choices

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

ease_benchmark:
  type: object
  additionalProperties: false
  properties:
    datasets: { type: array, uniqueItems: true, items: { type: string } }
    synthetic_ratings: { type: array, items: { type: integer, minimum: 20000 } }
    repeats: *count

svd_benchmark:
  type: object
  additionalProperties: false
  properties:
    datasets: { type: array, uniqueItems: true, items: { type: string } }
    repeats: *count
    models:
      type: array
      minItems: 1
      items:
        type: object
        additionalProperties: false
        required: [model, factors]
        properties:
          model: { enum: [svd, svd-biased] }
          factors: *factors

# Joins the section of the MLP's family.
mlp:
  properties:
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
