# Two replicas behind nginx, with PostgreSQL and a shared volume. docs/deployment.md has the steps.

x-replica: &replica
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 70s
  depends_on:
    database: { condition: service_healthy }
  environment:
    DATABASE_URL: postgres://groundedbert:${DATABASE_PASSWORD:?Set a password of letters and digits}@database/groundedbert
    GROUNDEDBERT_STORAGE: /storage
    GROUNDEDBERT_ALLOWED_HOSTS: ${SITE_HOST:-localhost}
    GROUNDEDBERT_HTTPS: "true"
    GROUNDEDBERT_TRUSTED_PROXIES: 172.29.0.10

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: groundedbert
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=groundedbert"]
      interval: 2s
      retries: 30

  # Fixed addresses, because nginx looks its upstream's names up only once.
  replica1:
    <<: *replica
    volumes: ["replica1:/data", "storage:/storage"]
    networks: { default: { ipv4_address: 172.29.0.11 } }

  replica2:
    <<: *replica
    volumes: ["replica2:/data", "storage:/storage"]
    networks: { default: { ipv4_address: 172.29.0.12 } }

  nginx:
    image: nginx:stable
    restart: unless-stopped
    depends_on: [replica1, replica2]
    ports: ["80:80", "443:443"]
    volumes:
      - ./deploy/nginx.conf:/etc/nginx/nginx.conf:ro
      - ${TLS_FOLDER:?Name a folder with certificate.pem and key.pem}:/etc/groundedbert/tls:ro
    networks: { default: { ipv4_address: 172.29.0.10 } }

networks:
  default:
    ipam:
      config: [{ subnet: 172.29.0.0/24, ip_range: 172.29.0.128/25 }]

volumes:
  database:
  storage:
  replica1:
  replica2:
