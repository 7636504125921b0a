# Three nodes on one Kafka broker and one PostgreSQL server. node-a holds every partition. node-b and node-c are a
# replica set, which shares a second copy between them. It needs two secrets, in .env or the environment:
#
#   printf 'DAICHO_MASTER_KEY=%s\nPOSTGRES_PASSWORD=%s\n' "$(openssl rand -base64 32)" "$(openssl rand -hex 24)" >> .env
#   docker compose up --build --wait
#
# Keep a copy of the master key: without it the ledger can't be read. See docs/cluster.md.
name: daicho

x-node: &node
  build: .
  restart: unless-stopped
  stop_grace_period: 11m  # A node of a set serves for up to DAICHO_HANDOVER_SECONDS while it hands over.
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment: &settings
    DAICHO_KAFKA: kafka:19092
    DAICHO_KEYSTORE: postgresql://daicho@postgres:5432/daicho
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env; openssl rand -hex 24 makes one}
    DAICHO_MASTER_KEY: ${DAICHO_MASTER_KEY:?set it in .env; openssl rand -base64 32 makes one}
  depends_on:
    kafka: {condition: service_healthy}
    postgres: {condition: service_healthy}

services:
  node-a:
    <<: *node
    ports: ["127.0.0.1:8420:8420"]
    volumes: ["node-a:/var/lib/daicho"]
    environment:
      <<: *settings
      DAICHO_ADVERTISED_URL: http://node-a:8420

  node-b:
    <<: *node
    ports: ["127.0.0.1:8421:8420"]
    volumes: ["node-b:/var/lib/daicho"]
    environment:
      <<: *settings
      DAICHO_REPLICA_SET: shared
      DAICHO_ADVERTISED_URL: http://node-b:8420

  node-c:
    <<: *node
    ports: ["127.0.0.1:8422:8420"]
    volumes: ["node-c:/var/lib/daicho"]
    environment:
      <<: *settings
      DAICHO_REPLICA_SET: shared
      DAICHO_ADVERTISED_URL: http://node-c:8420

  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    # For agents on this host that publish to an inbox. It has no authentication.
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      CLUSTER_ID: ZGFpY2hvLWNvbXBvc2UtMQ
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://0.0.0.0:9092,NODES://0.0.0.0:19092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,NODES://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,NODES:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: NODES
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
    healthcheck:
      # The broker opens this port once it has recovered its logs.
      test: ["CMD", "bash", "-c", "</dev/tcp/127.0.0.1/19092"]
      interval: 5s
      start_period: 2m

  postgres:
    image: postgres:17
    restart: unless-stopped
    volumes: ["postgres:/var/lib/postgresql/data"]
    environment:
      POSTGRES_USER: daicho
      POSTGRES_DB: daicho
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env; openssl rand -hex 24 makes one}
    healthcheck:
      # Over TCP, since the server that sets up the database at the first start listens only on a socket.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--port", "5432", "--username", "daicho"]
      interval: 5s
      start_period: 1m

volumes:
  node-a:
  node-b:
  node-c:
  kafka:
  postgres:
