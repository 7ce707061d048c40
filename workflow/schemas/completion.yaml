completion: { type: object }
