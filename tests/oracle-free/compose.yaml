# Oracle Database Free, for docs/testing-oracle.md. This project has not run this file.
services:
  oracle:
    image: container-registry.oracle.com/database/free:latest
    environment:
      ORACLE_PWD: ${ORACLE_PASSWORD:?set a password of letters and digits}
    ports:
      - 127.0.0.1:1521:1521
    volumes:
      - ./prepare.sql:/opt/oracle/scripts/startup/prepare.sql:ro
