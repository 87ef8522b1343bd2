# Run with: promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: a root stops succeeding with no error counted; a busy one and a daily one are fine
    interval: 1m
    input_series:
      - series: snapguard_last_success_timestamp_seconds{instance="a", root="/stuck"}
        values: 0+60x10 600x50
      - series: snapguard_last_success_timestamp_seconds{instance="a", root="/busy"}
        values: 0+60x60
      - series: snapguard_last_success_timestamp_seconds{instance="a", root="/daily"}
        values: 1x60
      - series: snapguard_schedule_interval_seconds{instance="a", root="/stuck"}
        values: 60x60
      - series: snapguard_schedule_interval_seconds{instance="a", root="/busy"}
        values: 60x60
      - series: snapguard_schedule_interval_seconds{instance="a", root="/daily"}
        values: 86400x60
      - series: snapguard_snapshots_total{instance="a", trigger="schedule", result="failed"}
        values: 0x60
    alert_rule_test:
      - eval_time: 25m
        alertname: SnapguardSnapshotsStale
      - eval_time: 30m
        alertname: SnapguardSnapshotsStale
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, root: /stuck}
            exp_annotations:
              summary: /stuck on a is overdue for a snapshot.
              action: Run snapguard status there, and read the service's log.

  - name: the daemon goes away; another job's target is not our concern
    interval: 1m
    input_series:
      - series: up{job="laptops", instance="a"}
        values: 1x5 0x60
      - series: up{job="node", instance="a"}
        values: 0x60
      - series: snapguard_build_info{job="laptops", instance="a"}
        values: 1x5 stale
    alert_rule_test:
      - eval_time: 10m
        alertname: SnapguardDown
      - eval_time: 50m
        alertname: SnapguardDown
        exp_alerts:
          - exp_labels: {severity: critical, job: laptops, instance: a}
            exp_annotations:
              summary: snapguard on a does not answer.
              action: Run snapguard doctor there.

  - name: a new mass deletion alerts for an hour, and old ones never
    interval: 1m
    input_series:
      - series: snapguard_mass_deletions_total{instance="a"}
        values: 3x10 4x90
    alert_rule_test:
      - eval_time: 10m
        alertname: SnapguardMassDeletion
      - eval_time: 12m
        alertname: SnapguardMassDeletion
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: Many files were deleted on a.
              action: The service's log has the command that brings them back.
      - eval_time: 80m
        alertname: SnapguardMassDeletion

  - name: the disk nears the floor
    interval: 1m
    input_series:
      - series: snapguard_store_free_bytes{instance="a"}
        values: 1000x20 120x30
      - series: snapguard_store_min_free_bytes{instance="a"}
        values: 100x50
    alert_rule_test:
      - eval_time: 30m
        alertname: SnapguardLowSpace
      - eval_time: 40m
        alertname: SnapguardLowSpace
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: The store on a is out of space, or nearly.
              action: Run snapguard status there to see what takes the room.

  - name: files do not fit the budget
    interval: 1m
    input_series:
      - series: snapguard_uncovered_files{instance="a", root="/w", reason="no-space"}
        values: 0x20 2x30
      - series: snapguard_uncovered_files{instance="a", root="/w", reason="excluded"}
        values: 9x50
    alert_rule_test:
      - eval_time: 30m
        alertname: SnapguardLowSpace
      - eval_time: 40m
        alertname: SnapguardLowSpace
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: The store on a is out of space, or nearly.
              action: Run snapguard status there to see what takes the room.

  - name: verify finds damage
    interval: 1m
    input_series:
      - series: snapguard_last_verify_failed{instance="a"}
        values: 0x5 1x5
    alert_rule_test:
      - eval_time: 4m
        alertname: SnapguardVerifyFailed
      - eval_time: 8m
        alertname: SnapguardVerifyFailed
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: The store on a failed its last verify.
              action: Run snapguard verify there, and check the disk.

  - name: a vault is away, behind or full, and another is well
    interval: 1m
    input_series:
      - series: snapguard_vault_up{instance="away"}
        values: 1x10 0x200
      - series: snapguard_vault_oldest_unsent_timestamp_seconds{instance="behind"}
        values: 60x200
      - series: snapguard_vault_room_bytes{instance="full"}
        values: 5x200
      - series: snapguard_vault_size_bytes{instance="full"}
        values: 95x200
      - series: snapguard_vault_up{instance="well"}
        values: 1x200
      - series: snapguard_vault_oldest_unsent_timestamp_seconds{instance="well"}
        values: 0x200
      - series: snapguard_vault_room_bytes{instance="well"}
        values: 50x200
      - series: snapguard_vault_size_bytes{instance="well"}
        values: 50x200
    alert_rule_test:
      - eval_time: 30m
        alertname: SnapguardVaultAway
      - eval_time: 45m
        alertname: SnapguardVaultAway
        exp_alerts:
          - exp_labels: {severity: warning, instance: away}
            exp_annotations:
              summary: The vault of away does not answer.
              action: Run snapguard vault status there.
      - eval_time: 2h
        alertname: SnapguardVaultBehind
      - eval_time: 3h
        alertname: SnapguardVaultBehind
        exp_alerts:
          - exp_labels: {severity: critical, instance: behind}
            exp_annotations:
              summary: Snapshots on behind are not reaching the vault.
              action: Run snapguard vault push there, which says why.
      - eval_time: 20m
        alertname: SnapguardVaultNearlyFull
        exp_alerts:
          - exp_labels: {severity: warning, instance: full}
            exp_annotations:
              summary: The vault of full is full, or nearly.
              action: Its owner can raise --max-size, or run snapguard vault drop.
