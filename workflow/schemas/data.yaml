data_folder: { type: [string, "null"], minLength: 1 }
netflix_cut_seed: { type: integer, minimum: 0 }
datasets:
  type: object
  propertyNames: { type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9_.-]*$" }
  additionalProperties:
    type: object
    additionalProperties: false
    required: [ratings]
    properties:
      ratings: { type: string, minLength: 1 }
      titles: { type: string, minLength: 1 }
      axes: { type: array, minItems: 2, maxItems: 2, items: { type: [string, integer] } }
      value: { type: [string, integer] }
      separator: { type: string, minLength: 1 }
      header: { type: boolean }
      decimal: { enum: [".", ","] }
      encoding: { type: string }
      duplicates: { enum: [last, first, mean, error] }
