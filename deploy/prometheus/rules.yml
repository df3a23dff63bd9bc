# For a scrape job named "evalgauge" and the default windows.
# Every replica exports the same gauges from the store, so those take `max`. A replica's own counters take `sum`.
groups:
  - name: evalgauge-models
    rules:
      - record: model_window:evalgauge_predictions:max
        expr: max by (model, window) (evalgauge_model_predictions)
      # Default labels keep coming when real ones have stopped, so they are left out.
      - record: model_window:evalgauge_labels:max
        expr: |
          max by (model, window) (
            evalgauge_model_rows - evalgauge_model_defaulted_rows or evalgauge_model_rows
          )
      - record: version_window:evalgauge_rows:max
        expr: max by (model, version, window) (evalgauge_rows)

      # The gauge allows for chance already. A version that has been rolled back goes quiet within a day.
      - alert: EvalgaugeObjectiveBreached
        expr: |
          max by (model, version, objective) (evalgauge_objective_breached) == 1
          and on (model, version) version_window:evalgauge_rows:max{window="24h"} > 0
          or
          max by (model, objective) (evalgauge_model_objective_breached) == 1
          unless on (model, objective) evalgauge_objective_breached == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.model }} ({{ or $labels.version "all versions" }}) misses {{ $labels.objective }}'
          action: Compare versions, classes and slices on the model's dashboard. Roll back a new version, or check inputs and labels.

      # An hour that was quiet yesterday too is no news, unless the whole day has been.
      - alert: EvalgaugeModelSilent
        expr: |
          max by (model) (model_window:evalgauge_predictions:max{window="1h"}) == 0
          and on (model) model_window:evalgauge_predictions:max{window="7d"} >= 100
          unless on (model) (
            model_window:evalgauge_predictions:max{window="1h"} offset 1d < 20
            and on (model) model_window:evalgauge_predictions:max{window="24h"} > 0
          )
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.model }} has sent no predictions for an hour'
          action: Check that the application is serving, and its log for failed sends. Delete the model if it is retired.

      - alert: EvalgaugeLabelsStopped
        expr: |
          max by (model) (model_window:evalgauge_labels:max{window="1h"}) == 0
          and on (model) model_window:evalgauge_predictions:max{window="1h"} > 0
          and on (model) model_window:evalgauge_labels:max{window="7d"} >= 100
          unless on (model) (
            model_window:evalgauge_labels:max{window="1h"} offset 1d < 20
            and on (model) model_window:evalgauge_labels:max{window="24h"} > 0
          )
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.model }} still predicts, but has had no labels for an hour'
          action: Check the job that sends labels. If evalgauge_unmatched_labels is rising, its ids no longer match.

      - alert: EvalgaugeDrift
        expr: |
          max by (model, version, code) (
            evalgauge_warning_severity{code=~"PREDICTION_DRIFT|LABEL_DRIFT|ESTIMATE_DIVERGES", window=~"1h|24h"}
          ) >= 2
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.model }} ({{ $labels.version }}) has moved from its reference: {{ $labels.code }}'
          action: Check the model's inputs for a fault or a new population. If the change is wanted, set a new reference.

      # Both fire only if the class's share of the week would have given it 30 rows.
      - alert: EvalgaugeClassVanished
        expr: |
          max by (model, version, class) (
            (max by (model, version, class, window) (evalgauge_class_rows{window=~"1h|24h"}) == bool 0)
            * on (model, version, window) group_left version_window:evalgauge_rows:max
            * on (model, version, class) group_left max by (model, version, class) (
              evalgauge_class_rows{window="7d"} / ignoring (class) group_left evalgauge_weight
            ) >= 30
          )
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.model }} ({{ $labels.version }}) no longer gets the label {{ $labels.class }}'
          action: Check whether the source of labels has dropped or renamed the class. The metrics leave it out meanwhile.

      - alert: EvalgaugeClassNoLongerPredicted
        expr: |
          max by (model, version, class) (
            (max by (model, version, class, window) (evalgauge_class_predicted_rows{window=~"1h|24h"}) == bool 0)
            * on (model, version, window) group_left version_window:evalgauge_rows:max
            * on (model, version, class) group_left max by (model, version, class) (
              evalgauge_class_predicted_rows{window="7d"} / ignoring (class) group_left evalgauge_weight
            ) >= 30
          )
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.model }} ({{ $labels.version }}) no longer predicts {{ $labels.class }}'
          action: Check the model's inputs, its threshold and the order of its score columns.

      - alert: EvalgaugeRowsSkipped
        expr: |
          max by (model) (evalgauge_model_skipped_rows{window="1h"})
          > on (model) 0.01 * model_window:evalgauge_predictions:max{window="1h"}
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.model }} has had over 1% of its rows skipped as invalid'
          action: Read the sender's log or receipts, which name the column and the cause.

      - alert: EvalgaugeSeriesOmitted
        expr: max by (model) (evalgauge_omitted{what="series"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Some gauges of {{ $labels.model }} are left out, and cannot raise alerts
          action: Raise --max-series, or send fewer versions or slice columns.

      - alert: EvalgaugeRowsSetAside
        expr: max by (model) (evalgauge_set_aside_rows) > 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: Some rows of {{ $labels.model }} could not be joined, and count in no metric
          action: Read the cause in the server's log. The rows stay in the store, and are tried again at each start.

  - name: evalgauge-service
    rules:
      - alert: EvalgaugeBatchesRejected
        expr: |
          sum by (code) (
            increase(evalgauge_requests_total{method=~"Record|RecordStream", code!~"OK|UNAVAILABLE|CANCELLED|DEADLINE_EXCEEDED"}[15m])
          ) > 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: Batches are refused with {{ $labels.code }}, and their rows are not counted
          action: Read the senders' logs, where each refusal names its cause.

      - alert: EvalgaugeDown
        expr: absent(up{job="evalgauge"} == 1)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No evalgauge server can be scraped, so no model is watched
          action: Read the server's log. If it is running, read the target's error in Prometheus, such as a wrong token.

      - alert: EvalgaugeReplicaDown
        expr: up{job="evalgauge"} == 0 and on () up{job="evalgauge"} == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The replica {{ $labels.instance }} cannot be scraped
          action: Read its log, and restart it. The other replicas serve meanwhile.

      - alert: EvalgaugeStoreAway
        expr: max(evalgauge_store_up) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No evalgauge server can reach its store
          action: Check the database or the disk. The server's log has the cause.

      - alert: EvalgaugeGaugesStale
        expr: |
          min(evalgauge_gauges_age_seconds) > 60
          unless min(evalgauge_model_gauges_age_seconds) <= 60
          unless max(evalgauge_store_up) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: All gauges are over a minute old on every replica, and are withheld
          action: Read the server's log. If it shows no fault, give the server more CPU or fewer --windows.

      - alert: EvalgaugeModelGaugesStale
        expr: |
          min by (model) (evalgauge_model_gauges_age_seconds) > 60
          and on () min(evalgauge_model_gauges_age_seconds) <= 60
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The gauges of {{ $labels.model }} are over a minute old on every replica, and are withheld
          action: Look for the model in the server's log. If it shows no fault, send fewer versions or slice columns.
