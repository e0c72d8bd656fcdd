artifact_location: file:///workspace/simulate_job/artifacts
creation_time: 1798205036050
experiment_id: '281667029428354128'
last_update_time: 1798205036050
lifecycle_stage: active
name: e
