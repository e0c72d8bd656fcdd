# The events of a ModelArts training job, as its user guide words them.
# diagnosis/catalogue/common.yaml explains the attributes.

resources-unavailable:
  rules:
    - summary: "{Site} waits in the queue of its ModelArts resource pool."
      advice: >-
        Jobs start in the order of their submission, so a large one holds up those behind it. Ask for a flavor with fewer
        cards, or in a dedicated pool stop the notebooks, services and jobs that are not needed.
      severity: warning
      patience: 1200
      standing: hint
      pattern: |
        training job is queuing
      matches: |
        The training job is queuing and awaiting resource allocation.
      never: |
        The training job starts to run.

preempted:
  rules:
    - summary: "ModelArts preempted the job of {site}{when}."
      advice: Give the job a higher priority in its pool, and have it resume from a checkpoint.
      pattern: |
        training job is preempted
      matches: |
        The training job is preempted.
      never: |
        The training job has been restarted.

container-fails:
  rules:
    - summary: "ModelArts could not download the training {what} for {site}."
      advice: >-
        Check that the OBS path exists in the job's region, that the ModelArts agency may read its bucket, and that the
        files fit on the node's disk.
      pattern: |
        Failed to download the training (?P<what>code|input)
      matches: |
        [worker-0] [Duration: 3 second] Failed to download the training input (parameter: data_url). Failure cause: timeout
      never: |
        [worker-0] [Duration: 3 second] Training code downloaded.

node-unavailable:
  rules:
    - summary: "The node of {site} failed the check that ModelArts runs before training."
      advice: The event names what failed. Submit the job again, and if it fails so once more, tell the pool's administrator.
      pattern: |
        \] Pre-check failed
      matches: |
        [worker-0] [Duration: 9 second] Pre-check failed. Error: the check timed out
      never: |
        [worker-0] [Duration: 9 second] Pre-check completed.
