# conda-forge has no Snakemake and only an old Surprise, so conda gives Python and pip the rest.
name: contrashift
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - -r requirements.txt
