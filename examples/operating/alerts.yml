# Prometheus alert rules for a flow that is scraped as the job "sluice". Fit the times to what is normal for yours.
groups:
  - name: sluice
    rules:
      - alert: SluiceDown
        expr: up{job="sluice"} == 0
        for: 2m
        annotations:
          summary: "{{ $labels.instance }} does not answer."
      - alert: SluiceUnhealthy
        expr: sluice_healthy == 0
        for: 5m
        annotations:
          summary: "{{ $labels.instance }} cannot do its work. /health says why."
      - alert: SluiceDeadLetters
        expr: sluice_dead_letters > 0
        annotations:
          summary: "{{ $value }} flowfiles have failed. See `sluice dead-letters`."
      - alert: SluiceQueueStuck
        expr: sluice_queue_oldest_flowfile_age_seconds > 900
        for: 5m
        annotations:
          summary: "A flowfile in {{ $labels.queue }} entered the flow over 15 minutes ago. See `sluice status`."
      - alert: SluiceWaiterStuck
        expr: sluice_oldest_waiter_age_seconds > 300
        annotations:
          summary: "A flowfile has waited in {{ $labels.processor }} for over 5 minutes. See `sluice status`."
      - alert: SluiceFallingBehind
        expr: sum by (instance, processor) (deriv(sluice_consumer_lag_messages[15m])) > 0
        for: 30m
        annotations:
          summary: "{{ $labels.processor }} has been falling behind its broker for half an hour."
      - alert: SluiceLosingMessages
        expr: increase(sluice_processor_dropped_messages_total[5m]) > 0
        annotations:
          summary: "{{ $labels.processor }} has dropped datagrams, or Kafka has removed messages that it had not read."
      - alert: SluiceDiskFilling
        expr: predict_linear(sluice_repository_free_bytes[1h], 6 * 3600) < 0
        for: 15m
        annotations:
          summary: "At this rate the disk of {{ $labels.path }} is full within 6 hours."
