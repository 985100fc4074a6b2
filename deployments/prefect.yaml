# The deployments for a Prefect server with a work pool. `fdacore serve` needs neither.
#
# Install fdacore where the worker runs, name the two folders by their absolute paths there, and:
#
#   prefect work-pool create fdacore --type process
#   export FDACORE_INBOX=/data/inbox FDACORE_OUT=/data/results
#   prefect deploy --all --prefect-file prefect.yaml
#   prefect worker start --pool fdacore
name: fdacore

# The flows are installed, so there is no code to fetch.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: /

definitions:
  shared: &shared
    name: fdacore
    work_pool:
      name: fdacore
      job_variables:
        env:
          DO_NOT_TRACK: "1"
  results: &results
    out: "{{ $FDACORE_OUT }}"

deployments:
  - <<: *shared
    entrypoint: fdacore.flows.run.run_flow
  - <<: *shared
    entrypoint: fdacore.flows.predict.predict_flow
  - <<: *shared
    entrypoint: fdacore.flows.compare.compare_flow
  - <<: *shared
    entrypoint: fdacore.flows.reproduce.reproduce_flow
  - <<: *shared
    entrypoint: fdacore.flows.inbox.update_flow
    parameters:
      <<: *results
      inbox: "{{ $FDACORE_INBOX }}"
      wait: false
    schedules:
      - interval: 60
  - <<: *shared
    entrypoint: fdacore.flows.inbox.retrain_flow
    parameters: *results
    schedules:
      - cron: 0 3 * * sun
        active: false
  - <<: *shared
    entrypoint: fdacore.flows.inbox.reprocess_flow
    parameters: *results
  - <<: *shared
    entrypoint: fdacore.flows.inbox.rollback_flow
    parameters: *results
  - <<: *shared
    entrypoint: fdacore.flows.inbox.forget_flow
    parameters: *results
