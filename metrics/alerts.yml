# Prometheus alert rules for snapguard. Name this file under rule_files.
groups:
  - name: snapguard
    rules:
      # On the last success and not on errors: a daemon that is stuck reports none.
      - alert: SnapguardSnapshotsStale
        expr: time() - snapguard_last_success_timestamp_seconds > snapguard_schedule_interval_seconds + 600
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.root }} on {{ $labels.instance }} is overdue for a snapshot."
          action: Run snapguard status there, and read the service's log.

      - alert: SnapguardDown
        expr: up == 0 and on (job, instance) last_over_time(snapguard_build_info[30d])
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "snapguard on {{ $labels.instance }} does not answer."
          action: Run snapguard doctor there.

      - alert: SnapguardMassDeletion
        expr: increase(snapguard_mass_deletions_total[1h]) > 0
        labels:
          severity: critical
        annotations:
          summary: "Many files were deleted on {{ $labels.instance }}."
          action: The service's log has the command that brings them back.

      - alert: SnapguardLowSpace
        expr: >-
          snapguard_store_free_bytes < 1.5 * snapguard_store_min_free_bytes
          or sum without (root, reason) (snapguard_uncovered_files{reason="no-space"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The store on {{ $labels.instance }} is out of space, or nearly."
          action: Run snapguard status there to see what takes the room.

      - alert: SnapguardVerifyFailed
        expr: snapguard_last_verify_failed == 1
        labels:
          severity: critical
        annotations:
          summary: "The store on {{ $labels.instance }} failed its last verify."
          action: Run snapguard verify there, and check the disk.

      - alert: SnapguardVaultAway
        expr: snapguard_vault_up == 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "The vault of {{ $labels.instance }} does not answer."
          action: Run snapguard vault status there.

      # The last snapshot of an hour is sent when that hour is over.
      - alert: SnapguardVaultBehind
        expr: time() - (snapguard_vault_oldest_unsent_timestamp_seconds > 0) > 2 * 3600
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: "Snapshots on {{ $labels.instance }} are not reaching the vault."
          action: Run snapguard vault push there, which says why.

      - alert: SnapguardVaultNearlyFull
        expr: snapguard_vault_room_bytes < 0.1 * (snapguard_vault_room_bytes + snapguard_vault_size_bytes)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The vault of {{ $labels.instance }} is full, or nearly."
          action: Its owner can raise --max-size, or run snapguard vault drop.
