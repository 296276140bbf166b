groups:
  - name: facesieve
    rules:
      # While this one fires the others cannot, since they read the sink's metrics.
      - alert: FacesieveDown
        expr: up{job="facesieve"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: facesieve does not answer at {{ $labels.instance }}

      - alert: FacesieveCameraDown
        expr: facesieve_source_up{job="facesieve"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Camera {{ $labels.source }} is not being watched

      - alert: FacesieveNoDetector
        expr: facesieve_workers{job="facesieve", role="detector"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No detector is running, so no face is found

      # Averaged, since a machine that is only just too slow drops looks in bursts.
      - alert: FacesieveFallingBehind
        expr: |
          avg_over_time(facesieve_overloaded{job="facesieve"}[5m]) > 0.25
            or max without (queue) (facesieve_queue_age_seconds{job="facesieve"}) > 10
            or facesieve_detection_paused{job="facesieve"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: facesieve cannot keep up with its cameras

      - alert: FacesieveDeliveriesFailing
        expr: facesieve_output_up{job="facesieve"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Output {{ $labels.output }} cannot deliver, and its events are waiting

      - alert: FacesieveDeliveriesRefused
        expr: increase(facesieve_output_refused_total{job="facesieve"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The receiver of {{ $labels.output }} has refused events for good

      # Both tests, since a tenth of a recorder's disk is still plenty.
      - alert: FacesieveDiskNearlyFull
        expr: |
          (
            facesieve_disk_free_bytes{job="facesieve"} < 0.1 * facesieve_disk_size_bytes
              and facesieve_disk_free_bytes < 10e9
          )
            or facesieve_disk_low{job="facesieve"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The disk that holds facesieve's results is nearly full

      - alert: FacesieveStoreDown
        expr: facesieve_store_up{job="facesieve"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: facesieve cannot store events
