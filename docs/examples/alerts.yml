# Prometheus rules for "tokentape watch --metrics". The limits are only a start.
groups:
  - name: tokentape
    rules:
      # Latencies are of ok requests, so a server that fails or loses its clients looks quick. These two come first.
      - alert: StreamsFail
        expr: >
          sum without (result) (rate(tokentape_requests_total{result="failed"}[5m]))
          / sum without (result) (rate(tokentape_requests_total[5m])) > 0.05
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests fail; tokentape check names the causes"

      - alert: ClientsGiveUp
        expr: >
          sum without (result) (rate(tokentape_requests_total{result="cancelled"}[5m]))
          / sum without (result) (rate(tokentape_requests_total[5m])) > 0.2
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Clients give up on {{ $value | humanizePercentage }} of requests; tokentape explain says why"

      # A server that hangs ends no request, so no counter or histogram moves.
      - alert: StreamIsSilent
        expr: tokentape_longest_silence_seconds > 120
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "An open request has had no output for {{ $value | humanizeDuration }}"

      - alert: FirstTokensAreSlow
        expr: histogram_quantile(0.99, rate(tokentape_ttft_seconds_bucket[5m])) > 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "TTFT is {{ $value | humanizeDuration }} at p99; tokentape explain says why"

      # A check's series begins at 1 with its first finding, which increase() alone would miss.
      - alert: StreamsAreFaulty
        expr: >
          increase(tokentape_findings_total{level="error"}[10m]) > 0
          or (tokentape_findings_total{level="error"} unless tokentape_findings_total offset 10m)
        labels: {severity: warning}
        annotations:
          summary: "Streams have {{ $labels.check }}; tokentape check has the evidence"

      - alert: RecordingHasGaps
        expr: increase(tokentape_recording_gaps_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The recorder lost traffic, so the other figures are too low
