# Outputs are written whole or not at all, so an interrupted job can simply run again.
rerun-incomplete: true
show-failed-logs: true
# Jobs are alike in size, and solving for the best order costs more than it saves.
scheduler: greedy
# A file that is newer but has the same content reruns nothing. The default covers only 1 MB.
max-checksum-file-size: 100GB
# Not `code`, which goes by a script's time of change. Each rule has a digest of its code instead.
rerun-triggers: [mtime, params, input, software-env]
