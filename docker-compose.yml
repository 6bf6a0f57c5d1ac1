# berth on one machine: Kafka, each service, a sample cluster, and the web page at http://127.0.0.1:8642.
# See docs/containers.md.
name: berth

x-berth: &berth
  image: ${BERTH_IMAGE:-berth}
  pull_policy: never  # It is built here. A registry's `berth` would be someone else's.
  environment:
    BERTH_BROKERS: kafka:19092
    BERTH_CLUSTER: demo
    BERTH_ALLOWED_HOSTS: localhost  # History listens on every interface of its container.
  depends_on:
    admission: {condition: service_healthy}
  restart: unless-stopped
  stop_grace_period: 30s  # A service may take 25 s to finish its work.
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges]

x-service: &service
  <<: *berth
  healthcheck:
    test: [CMD, python, deploy/ready.py, "8080"]
    interval: 5s
    timeout: 5s
    start_period: 2m

services:
  kafka:
    image: ${KAFKA_IMAGE:-apache/kafka:4.2.1}
    environment:
      CLUSTER_ID: YmVydGgtaW4tY29tcG9zZQ
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      # A broker tells its clients where to connect, so the host and the containers need a listener each.
      KAFKA_LISTENERS: HOST://:9092,CONTAINERS://:19092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:${KAFKA_PORT:-9092},CONTAINERS://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,CONTAINERS:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"  # A journal made that way would expire.
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      # Kafka's own logs want three brokers unless told otherwise, and transactions would hang.
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 1
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_NUM_PARTITIONS: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    ports: ["127.0.0.1:${KAFKA_PORT:-9092}:9092"]
    volumes: ["log:/var/lib/kafka/data"]
    restart: unless-stopped
    stop_grace_period: 30s
    healthcheck:
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/19092"]
      interval: 2s
      start_period: 2m

  admission:
    <<: *service
    # The others wait for this one, so the image that they share is built once.
    build:
      context: .
      dockerfile: deploy/Dockerfile
      args: [BASE_IMAGE]
    command: [run, admission, --port, "8080"]
    depends_on:
      kafka: {condition: service_healthy}

  scheduler:
    <<: *service
    command: [run, scheduler, --port, "8080"]

  hints:
    <<: *service
    command: [run, hints, --port, "8080"]

  lifecycle:
    <<: *service
    command: [run, lifecycle, --port, "8080"]

  descheduler:
    <<: *service
    command: [run, descheduler, --port, "8080"]

  history:
    <<: *service
    command: [run, history, --port, "8080", --host, 0.0.0.0]
    ports: ["127.0.0.1:${WEB_PORT:-8642}:8080"]

  # Applies the sample, then stays to play its kubelets and controllers.
  feed:
    <<: *berth
    command:
      - produce
      - examples/zone-outage/cluster.yaml
      - examples/zone-outage/shop.yaml
      - deploy/sample.yaml
      - --follow

volumes:
  log:
