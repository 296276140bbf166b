# promtool test rules deploy/alerts.test.yml
# Each trouble lasts from minute 10 to minute 29, and a brief one must not fire.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: the sink stops answering
    interval: 1m
    input_series:
      - {series: 'up{job="facesieve", instance="sink:9470"}', values: 1x4 0 1x3 0x19 1x20}
      - {series: 'up{job="facesieve-scan", instance="desk:9471"}', values: 0x50}
    alert_rule_test:
      - {alertname: FacesieveDown, eval_time: 5m, exp_alerts: []}
      - alertname: FacesieveDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: facesieve, instance: "sink:9470", severity: critical}
            exp_annotations: {summary: "facesieve does not answer at sink:9470"}
      - {alertname: FacesieveDown, eval_time: 30m, exp_alerts: []}

  - name: one camera of two goes down
    interval: 1m
    input_series:
      - {series: 'facesieve_source_up{job="facesieve", source="door"}', values: 1x4 0 1x3 0x19 1x20}
      - {series: 'facesieve_source_up{job="facesieve", source="yard"}', values: 1x50}
    alert_rule_test:
      - {alertname: FacesieveCameraDown, eval_time: 5m, exp_alerts: []}
      - alertname: FacesieveCameraDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: facesieve, source: door, severity: critical}
            exp_annotations: {summary: Camera door is not being watched}
      - {alertname: FacesieveCameraDown, eval_time: 30m, exp_alerts: []}

  - name: every detector dies
    interval: 1m
    input_series:
      - {series: 'facesieve_workers{job="facesieve", role="detector"}', values: 2x4 0 1x3 0x19 1x20}
      - {series: 'facesieve_workers{job="facesieve", role="decoder"}', values: 0x50}
    alert_rule_test:
      - {alertname: FacesieveNoDetector, eval_time: 5m, exp_alerts: []}
      - alertname: FacesieveNoDetector
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: facesieve, role: detector, severity: critical}
            exp_annotations: {summary: "No detector is running, so no face is found"}
      - {alertname: FacesieveNoDetector, eval_time: 30m, exp_alerts: []}

  - name: looks are dropped in bursts
    interval: 1m
    input_series:
      - series: facesieve_overloaded{job="facesieve"}
        values: 0 1 0x7 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0x20
    alert_rule_test: &falling-behind
      - {alertname: FacesieveFallingBehind, eval_time: 6m, exp_alerts: []}
      - alertname: FacesieveFallingBehind
        eval_time: 18m
        exp_alerts:
          - exp_labels: {job: facesieve, severity: warning}
            exp_annotations: {summary: facesieve cannot keep up with its cameras}
      - {alertname: FacesieveFallingBehind, eval_time: 36m, exp_alerts: []}

  - name: a queue grows old
    interval: 1m
    input_series:
      - {series: 'facesieve_queue_age_seconds{job="facesieve", queue="reports"}', values: 0x4 60 0x3 60x19 0x20}
      - {series: 'facesieve_queue_age_seconds{job="facesieve", queue="looks"}', values: 1x50}
    alert_rule_test: *falling-behind

  - name: detection is paused
    interval: 1m
    input_series:
      - {series: 'facesieve_detection_paused{job="facesieve"}', values: 0x4 1 0x3 1x19 0x20}
    alert_rule_test: *falling-behind

  - name: a receiver is away
    interval: 1m
    input_series:
      - {series: 'facesieve_output_up{job="facesieve", output="mqtt.home"}', values: 1x4 0 1x3 0x19 1x20}
    alert_rule_test:
      - {alertname: FacesieveDeliveriesFailing, eval_time: 5m, exp_alerts: []}
      - alertname: FacesieveDeliveriesFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: facesieve, output: mqtt.home, severity: warning}
            exp_annotations: {summary: "Output mqtt.home cannot deliver, and its events are waiting"}
      - {alertname: FacesieveDeliveriesFailing, eval_time: 30m, exp_alerts: []}

  - name: a receiver refuses one event
    interval: 1m
    input_series:
      - {series: 'facesieve_output_refused_total{job="facesieve", output="webhook.phone"}', values: 0x9 1x40}
    alert_rule_test:
      - {alertname: FacesieveDeliveriesRefused, eval_time: 9m, exp_alerts: []}
      - alertname: FacesieveDeliveriesRefused
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: facesieve, output: webhook.phone, severity: warning}
            exp_annotations: {summary: The receiver of webhook.phone has refused events for good}
      - {alertname: FacesieveDeliveriesRefused, eval_time: 30m, exp_alerts: []}

  - name: a disk fills, beside a huge one and a small one that have room
    interval: 1m
    input_series:
      - {series: 'facesieve_disk_size_bytes{job="facesieve"}', values: 100e9x50}
      - {series: 'facesieve_disk_free_bytes{job="facesieve"}', values: 50e9x9 5e9x19 50e9x20}
      - {series: 'facesieve_disk_size_bytes{job="facesieve", instance="huge"}', values: 8e12x50}
      - {series: 'facesieve_disk_free_bytes{job="facesieve", instance="huge"}', values: 400e9x50}
      - {series: 'facesieve_disk_size_bytes{job="facesieve", instance="small"}', values: 16e9x50}
      - {series: 'facesieve_disk_free_bytes{job="facesieve", instance="small"}', values: 8e9x50}
    alert_rule_test: &disk-nearly-full
      - {alertname: FacesieveDiskNearlyFull, eval_time: 9m, exp_alerts: []}
      - alertname: FacesieveDiskNearlyFull
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: facesieve, severity: warning}
            exp_annotations: {summary: The disk that holds facesieve's results is nearly full}
      - {alertname: FacesieveDiskNearlyFull, eval_time: 30m, exp_alerts: []}

  - name: snapshots stop at the user's own floor
    interval: 1m
    input_series:
      - {series: 'facesieve_disk_low{job="facesieve"}', values: 0x9 1x19 0x20}
    alert_rule_test: *disk-nearly-full

  - name: the store cannot be written
    interval: 1m
    input_series:
      - {series: 'facesieve_store_up{job="facesieve"}', values: 1x4 0 1x3 0x19 1x20}
    alert_rule_test:
      - {alertname: FacesieveStoreDown, eval_time: 5m, exp_alerts: []}
      - alertname: FacesieveStoreDown
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: facesieve, severity: critical}
            exp_annotations: {summary: facesieve cannot store events}
      - {alertname: FacesieveStoreDown, eval_time: 30m, exp_alerts: []}
