apiVersion: 1
providers:
  - name: facesieve
    type: file
    options:
      path: /etc/grafana/provisioning/dashboards
