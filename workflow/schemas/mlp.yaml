mlp: { type: object }
device: { enum: [auto, cpu, cuda] }
