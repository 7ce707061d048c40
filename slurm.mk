.PHONY: cost test-slurm

# What a run will cost: make cost ARGS="--configfile workflow/presets/paper.yaml"
cost: $(WORKFLOW)
	@$(VENV)/bin/snakemake cost $(ARGS) --cores 1 --quiet all

# Runs the workflow on a private SLURM. It needs slurmctld, slurmd and an ordinary user.
test-slurm: setup
	$(VENV)/bin/python -m pytest -p no:cacheprovider tests/slurm/test_cluster.py
