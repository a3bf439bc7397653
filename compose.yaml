# Lastro on PostgreSQL and Chroma. docs/serving.md says how to use it.
name: lastro

services:
  lastro:
    build: .
    hostname: lastro  # the catalog records which machine read each file
    restart: unless-stopped
    ports:
      - 127.0.0.1:8000:8000  # plain HTTP: put a proxy with TLS in front
    environment:
      LASTRO_CATALOG_URL: postgresql://lastro@postgres/lastro
      PGPASSWORD: ${POSTGRES_PASSWORD:?Choose a password for PostgreSQL}
      LASTRO_CHROMA_URL: http://chroma:8000
      LASTRO_API_KEYS: ${LASTRO_API_KEYS:?Give the API keys as JSON, as in docs/serving.md}
      # Passed on if they are set.
      LASTRO_METADATA:
      LASTRO_LLM:
      LASTRO_LLM_BASE_URL:
      LASTRO_LLM_API_KEY:
      OPENAI_API_KEY:
      LASTRO_SQL_URL:
      LASTRO_GRAPH_URL:
      NEO4J_USERNAME: ${NEO4J_USERNAME:-neo4j}
      NEO4J_PASSWORD:
    volumes:
      - ${DOCUMENTS:-./documents}:/documents:ro
      - home:/data
      - models:/models
    depends_on:
      postgres:
        condition: service_healthy
      chroma:
        condition: service_started

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: lastro
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Choose a password for PostgreSQL}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=lastro]
      interval: 5s
      retries: 12

  chroma:  # it asks for no password, so its port is not published
    image: chromadb/chroma:1.5.9
    restart: unless-stopped
    environment:
      ANONYMIZED_TELEMETRY: "False"
    volumes:
      - chroma:/data

  neo4j:
    image: neo4j:5-community
    profiles: [graph]
    restart: unless-stopped
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:-}
    volumes:
      - neo4j:/data

volumes:
  home:
  models:
  postgres:
  chroma:
  neo4j:
