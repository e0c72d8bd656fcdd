artifact_uri: file:///workspace/simulate_job/artifacts/475183f828e04cf988dc2449ab639c48/artifacts
end_time: 1798205052225
entry_point_name: ''
experiment_id: '281667029428354128'
lifecycle_stage: active
run_id: 475183f828e04cf988dc2449ab639c48
run_name: site-2-179820-FLARE FL Run
run_uuid: 475183f828e04cf988dc2449ab639c48
source_name: ''
source_type: 4
source_version: ''
start_time: 1798205036063
status: 3
tags: []
user_id: unknown
