# A whole shop on one machine: `docker compose up --build`, then open http://127.0.0.1:8080.
# From the host, Kafka is at 127.0.0.1:9092. `docker compose down` deletes its data.
name: basketstream

x-basketstream: &basketstream
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    BASKETSTREAM_BOOTSTRAP: kafka:19092
  depends_on:
    topic:
      condition: service_completed_successfully

services:
  kafka:
    image: &kafka apache/kafka:4.4.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    environment:
      CLUSTER_ID: YmFza2V0c3RyZWFtLWRldg
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,SERVICES://:19092,CONTROLLER://127.0.0.1:19093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,SERVICES://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,SERVICES:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: SERVICES
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:19093
      KAFKA_LOG_DIRS: /tmp/kafka
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      # One node can hold only one copy of anything.
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/19092"]
      interval: 2s
      retries: 60

  # The input topic belongs to the retailer, so the daemon does not create it.
  topic:
    image: *kafka
    command: >-
      /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092
      --create --if-not-exists --topic baskets --partitions 3 --config retention.ms=3600000
    depends_on:
      kafka:
        condition: service_healthy

  feed:
    <<: *basketstream
    command: feed --demo --live

  daemon:
    <<: *basketstream
    command: run --window 20s --slide 2s --grace 1s --segment-by store --listen 0.0.0.0:9464
    ports: ["127.0.0.1:9464:9464"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:9464/healthz')"]
      start_period: 30s

  serve:
    <<: *basketstream
    command: serve --host 0.0.0.0 --allow-host serve
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8080/readyz')"]
      start_period: 30s
