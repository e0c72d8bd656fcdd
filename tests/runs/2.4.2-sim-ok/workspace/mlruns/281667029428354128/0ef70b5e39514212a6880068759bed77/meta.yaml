artifact_uri: file:///workspace/simulate_job/artifacts/0ef70b5e39514212a6880068759bed77/artifacts
end_time: 1798205052223
entry_point_name: ''
experiment_id: '281667029428354128'
lifecycle_stage: active
run_id: 0ef70b5e39514212a6880068759bed77
run_name: site-1-179820-FLARE FL Run
run_uuid: 0ef70b5e39514212a6880068759bed77
source_name: ''
source_type: 4
source_version: ''
start_time: 1798205036052
status: 3
tags: []
user_id: unknown
