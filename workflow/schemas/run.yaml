config_version: { type: integer, const: 1 }
name: { type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9_.-]*$" }
