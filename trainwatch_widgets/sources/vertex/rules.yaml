# Why Vertex AI ends a job. diagnosis/catalogue/common.yaml explains the attributes.
# The patterns fit only the job's own error. Its copy in a log can be in that of another replica of the pool.

host-oom:
  rules:
    - summary: "{Site} ran low on memory (RAM, not GPU memory), so Vertex AI stopped it."
      advice: >-
        Choose a machine type with more memory for that worker pool, such as a highmem one. Or hold less at once: fewer
        DataLoader workers, and no cached dataset.
      pattern: |
        ^Replicas low on memory
      matches: |
        Replicas low on memory: workerpool0. Specify a machine with larger memory and try again.
      never: |
        No replicas are low on memory

disk-full:
  rules:
    - summary: "{Site} ran low on disk space, so Vertex AI stopped it."
      advice: >-
        Raise `bootDiskSizeGb` in that worker pool's `diskSpec`, or read data and write checkpoints under `/gcs`.
      pattern: |
        ^Replicas low on disk
      matches: |
        Replicas low on disk: workerpool0. Specify a larger bootDiskSizeGb and try again.
      never: |
        No replicas are low on disk
