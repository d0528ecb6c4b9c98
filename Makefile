# Meson does the building. Each goal first installs what it lacks.

export TAILRACE_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/tailrace
export PYTHONDONTWRITEBYTECODE := 1
VENV := $(TAILRACE_CACHE)/venv/bin
MAKEFLAGS += --no-print-directory

.PHONY: all sanitize stand-in test unit e2e lint format demo demo-oracle bench bench-redo servers clean

all:
	@scripts/install build --optional odpic
	@test -f build/build.ninja || meson setup build --buildtype=release
	@meson compile -C build

sanitize:
	@scripts/install build unit --optional odpic
	@test -f build/sanitize/build.ninja || \
	    meson setup build/sanitize -Db_sanitize=address,undefined -Dunit_tests=true
	@meson compile -C build/sanitize

# In place of Oracle's client library.
stand-in: all
	@meson compile -C build clntsh

# ONLY=word picks tests by name and leaves out the linters.
test:
	@$(if $(ONLY),,$(MAKE) lint)
	@$(MAKE) unit
	@$(MAKE) e2e

unit: sanitize
	@scripts/unit-tests build/sanitize '$(ONLY)'

# pytest exits 5 when the word matches nothing, which is fine if it names a unit test.
e2e: stand-in sanitize
	@scripts/install python mariadb postgresql openssl time \
	    --optional clickhouse mysql-8.0 mysql-9.6
	@TAILRACE=build/sanitize/tailrace TAILRACE_RELEASE=build/tailrace \
	    $(VENV)/pytest --numprocesses=3 $(if $(ONLY),-k '$(ONLY)') $(ARGS) || \
	    { test $$? = 5 && meson test -C build/sanitize --no-rebuild --list | grep -qiF '$(ONLY)'; }

lint: sanitize
	@scripts/install linters python
	@scripts/lint build/sanitize

format:
	@scripts/install linters python
	@scripts/lint --fix

demo: all
	@scripts/install python mariadb clickhouse
	@$(VENV)/python -m demo

demo-oracle: stand-in
	@scripts/install python odpic clickhouse
	@$(VENV)/python -m demo.oracle

bench: all
	@scripts/install python clickhouse mysql-9.6 postgresql psql curl time --optional peers
	@$(VENV)/python -m bench $(ARGS)

bench-redo: all
	@meson compile -C build bench_redo
	@build/bench/redo/bench_redo

# Throwaway servers to try things on, such as ARGS="clickhouse mysql9 postgres".
servers:
	@scripts/install python mariadb postgresql openssl clickhouse --optional mysql-8.0 mysql-9.6
	@$(VENV)/python -m tests.harness $(ARGS)

clean:
	rm -rf build
