# For "promtool test rules": the alerts fire on a broken model, and not on a healthy one.
rule_files: [../../../docs/examples/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'tokentape_requests_total{model="broken",result="ok"}', values: 0+50x20}
      - {series: 'tokentape_requests_total{model="broken",result="failed"}', values: 0+50x20}
      - {series: 'tokentape_requests_total{model="healthy",result="ok"}', values: 0+100x20}
      - {series: 'tokentape_requests_total{model="healthy",result="failed"}', values: 0+1x20}
      - {series: 'tokentape_findings_total{model="broken",check="cumulative-text",level="error"}', values: _x12 1x8}
    alert_rule_test:
      - eval_time: 15m
        alertname: StreamsFail
        exp_alerts:
          - exp_labels: {model: broken, severity: page}
            exp_annotations: {summary: 50% of requests fail; tokentape check names the causes}
      - eval_time: 15m
        alertname: StreamsAreFaulty
        exp_alerts:
          - exp_labels: {model: broken, check: cumulative-text, level: error, severity: warning}
            exp_annotations: {summary: Streams have cumulative-text; tokentape check has the evidence}
