config_version: 1
name: default
